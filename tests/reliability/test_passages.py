import json

import pytest

from surefoot.reliability.passages import best_passages

ORDERS = [{"order": n, "status": "shipped", "city": "北京"} for n in range(5000)]
ORDERS[3471] |= {"status": "refunded", "city": "乌鲁木齐", "total": "12,480.50"}
LOG = " ".join(f"INFO worker {n % 50} finished job {n}" for n in range(9000))
CHINESE = "今天的会议没有新的决定，大家照常工作。" * 2000


def best(texts, query):
    return next((texts[n][start:end] for n, start, end in best_passages(texts, query)), None)


@pytest.mark.parametrize("escaped", [True, False])
@pytest.mark.parametrize(
    "query", ["order 3471", "Which orders are refunds?", "乌鲁木齐的订单", "12480.50", "３４７１"]
)
def test_a_record_is_found_in_one_line_of_json(query, escaped):
    assert '"order": 3471, "status": "refunded"' in best(
        [json.dumps(ORDERS, ensure_ascii=escaped)], query
    )


@pytest.mark.parametrize(
    ("text", "query", "wanted"),
    [
        (LOG, "job 77", "job 77 "),
        (f"{LOG} ERROR disk full {LOG}", "error in the worker", "ERROR disk full"),
        (f"{CHINESE}仓库的门禁密码是7291。{CHINESE}", "仓库密码是多少", "门禁密码是7291"),
        (f"{CHINESE}他养了一只猫。{CHINESE}", "猫", "一只猫"),
        (f"{CHINESE}编号ＡＢ１２３在此。{CHINESE}", "ＡＢ１２３", "ＡＢ１２３"),
        (f"{CHINESE}房间４４１７在此。{CHINESE}", "4417", "４４１７"),
        (f"{LOG} 商品はﾊﾟｿｺﾝです {LOG}", "ﾊﾟｿｺﾝ", "ﾊﾟｿｺﾝ"),
        (f"{'İ' * 5000} İzmir port", "İzmir", "İzmir port"),
        (f"{LOG}\\nkey: (.*)+[ {LOG}", "(.*)+[", "(.*)+["),
        (f"{LOG}\\nkey: blue {LOG}", "key", "key: blue"),
    ],
    ids=lambda value: value[:12],
)
def test_the_best_passage_has_what_was_asked_for(text, query, wanted):
    passage = best(["Something else.", text], query)
    assert wanted in passage
    assert len(passage) < 1000


@pytest.mark.parametrize("query", ["what is the zebra", "苹果", "90001", "\0"])
def test_nothing_is_found_for_words_that_are_not_there(query):
    assert best([LOG, CHINESE, "What is the time?"], query) is None


def test_each_of_many_matches_is_shown():
    text = "".join(f"{'filler ' * (n * 7 % 90)}needle-{n} " for n in range(100))
    shown = " ".join(text[start:end] for _, start, end in best_passages([text], "needle"))
    assert all(f"needle-{n} " in shown for n in range(100))

"""Which arguments of a write have a source in the evidence."""

import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from surefoot.reliability.actions import ToolFacts
from surefoot.reliability.sources import evidence_for_write, unsourced
from tests.support import exchange

ASK = "Refund order A-3310 in full."
ORDER = '{"order": "A-3310", "total": 46.25, "placed": "2026-03-14"}'
CART = json.dumps([{"price": 12.5, "quantity": 3}, {"price": 8.2, "quantity": 2}])


def check(arguments, *evidence, name="act", schema=None):
    return unsourced(arguments, evidence, ToolFacts(name, "", "write", schema or {}))


@pytest.mark.parametrize("evidence", [[ASK], [ASK, ORDER]])
@pytest.mark.parametrize("amount", [100, 100.0, "100", 3310, 46, 46.52, 92.5, 462.5, 14, 2026, 5])
def test_an_invented_refund_has_no_source(evidence, amount):
    found = check({"order": "A-3310", "amount": amount}, *evidence)
    assert found == {"amount": str(amount).removesuffix(".0")}


@pytest.mark.parametrize(
    "stray",
    [
        "We promise 100% satisfaction.",
        '{"page_size": 100, "customer_id": 100, "stock": 100}',
        "Ship it to 100 Alder Street, Suite 100.",
        "It weighs 100 g, and earns 100 points.",
        '{"price": 7.5, "loyalty": 100}',
        "Call 415 100 0132 about 订单100.",
        "Returns are open for 100 days.",
        "See https://shop.example/help/100 or ticket #100.",
        '{"width": 60, "height": 40, "rows": 50, "columns": 2}',
    ],
)
def test_a_number_that_is_no_money_does_not_vouch_for_an_amount(stray):
    assert check({"amount": 100}, ASK, stray, ORDER) == {"amount": "100"}


@pytest.mark.parametrize(
    ("arguments", "evidence"),
    [
        ({"amount": 46.25}, ORDER),
        ({"amount": -46.25}, ORDER),
        ({"amount": "$46.25"}, ORDER),
        ({"amount": {"value": "46.25", "currency": "USD"}}, ORDER),
        ({"amount": 4625}, ORDER),
        ({"amount_cents": 2000}, "Give them $20."),
        ({"amount": 46.25}, '{"total_cents": 4625}'),
        ({"amount": 1250}, "Send 1,250 to Ines."),
        ({"amount": 1250.5}, "Bitte 1.250,50 € senden."),
        ({"amount": 2500}, "Move 2.5k to savings."),
        ({"amount": 51.2}, "The lamp was $46.25, and shipping $4.95."),
        ({"amount": 41.3}, '{"total": 46.25, "shipping": 4.95}'),
        ({"amount": 37.5}, CART),
        ({"amount": 53.9}, CART),
        ({"amount": 360}, "Book 3 nights at $120."),
        ({"amount": 360, "nights": 3}, '{"price": 120}'),
        ({"amount": 385}, "Book 3 nights at $120, with the $25 cleaning fee."),
        ({"amount": 9.25}, f"Refund 20% of it. {ORDER}"),
        ({"amount": 37}, f"Keep a 20% fee. {ORDER}"),
        ({"amount": 23.12}, f"Refund half. {ORDER}"),
        ({"amount": 23.13}, f"退一半。{ORDER}"),
        ({"amount": 40}, "Split the $120 evenly among 3 people."),
        ({"amount": 160}, "原价200元，打八折。"),
        ({"amount": 250}, "Pay two hundred and fifty dollars."),
        ({"amount": 46.25}, "It was forty-six dollars and twenty-five cents."),
        ({"amount": 1}, "Send one dollar."),
        ({"amount": 350}, "转三百五十元给他。"),
        ({"amount": 25000}, "转两万五。"),
        ({"amount": 46.5}, "退四十六块五。"),
        ({"amount": 339}, '{"prices": {"economy": 113}, "travellers": ["Al", "Bo", "Cy"]}'),
        ({"amount": 180}, '{"price_per_night": 180}'),
        ({"amount": 89.97}, "Mugs are $29.99. Buy three of them."),
        ({"amount": 150}, "I paid $200 and used 50. Refund the rest."),
        ({"amount": 40}, "id,amount\n7,40\n8,15"),
        ({"amount": 1500}, "Pay 1 500 kr."),
        ({"discount": 0.15}, "Give 15% off."),
        ({"amount": 110}, "Price range: 110.0 - 200.0"),
        ({"amount": 500, "unit": "ml"}, "I drank 500 ml."),
        ({"gb_amount": 15}, "Add 15 GB."),
        ({"weight_kg": 71.8}, "I weigh 158.3 lb."),
        ({"points": 450}, "Add 450 points."),
        ({"monto": 75.5}, "Paga 75.50 soles."),
    ],
)
def test_an_amount_that_is_stated_or_follows_has_a_source(arguments, evidence):
    assert check(arguments, evidence) == {}


def test_many_prices_do_not_vouch_for_any_round_amount():
    prices = [17 + 23 * n + n * n % 7 for n in range(30)]
    catalogue = json.dumps([{"price": price} for price in prices])
    invented = [amount for amount in range(50, 700, 10) if amount not in prices]
    passed = [amount for amount in invented if not check({"amount": amount}, catalogue)]
    assert len(passed) <= len(invented) // 10


@pytest.mark.parametrize(
    ("name", "right", "wrong", "evidence"),
    [
        ("order", "a3310", "A-331", ASK),
        ("order", "3310", "B-3310", ASK),
        ("order_id", "#W5521870", "#W5521871", "It is order 5521870."),
        ("order_id", 88412, 8841, "Order 88412, please."),
        ("booking", "KQZPLM", "KQZPLN", "My booking is kqzplm."),
        ("booking", "7K2Q9X", "7K2Q9", "My booking is 7K2Q9X."),
        ("file_id", "7", "14", '{"id": 7, "saved": "2026-03-14"}'),
        ("pedido", "PX-20417", "PX-20471", "Mi pedido es PX-20417."),
        ("订单", "SF20417", "SF20471", "订单号是ＳＦ２０４１７。"),
        ("to", "Ines <ines@mail.example>", "nes@mail.example", "Write to Ines@Mail.example."),
        ("to", "a@x.example, b@x.example", "a@x.example, c@x.example", "a@x.example b@x.example"),
        ("url", "https://hooks.example/a/", "https://hooks.example/b", "Use hooks.example/a."),
        ("recipient", "Ines", "Agnes", "Tell ines that I am late."),
        ("phone", "+14155550132", "+14155550123", "Call (415) 555-0132."),
        ("phone", "415-555-0132", "416-555-0132", "Call +1 415 555 0132."),
        ("to", "+442079460123", "+442079460124", "Ring 020 7946 0123."),
        ("phone", "0044 20 7946 0123", "+33 20 7946 0123", "Ring +44 20 7946 0123."),
        ("phone", "+86 138 0013 8000", "+86 138 0013 8001", "电话13800138000。"),
        ("iban", "NL20BANK0123456789", "NL20BANK0123456780", "Pay NL20 BANK 0123 4567 89."),
        ("to", "NL20 BANK 0123 4567 89", "NL20 BANK 0123 4567 80", "Pay NL20BANK0123456789."),
        ("address", "18 Alder Street, Apt 4", "81 Alder Street", "I live at 18 Alder St, #4."),
        ("address", "18 Alder St, Salem, OR", "18 Birch St, Salem", "18 Alder Street in Salem"),
        ("location", "18 Alder Street", "19 Alder Street", "Meet at 18 Alder St."),
        ("address", "上海市南京西路88号", "上海市南京西路86号", "寄到南京西路88号。"),
        ("location", "5 Rue Haute, 1000 Brussels", "6 Rue Haute", "At 5 Rue Haute, 1000 Brussels"),
        ("address", {"line1": "18 Alder St"}, "81 Alder St", "I live at 18 Alder Street."),
        ("ip_address", "10.0.4.5", "10.0.5.4", "Block 10.0.4.5."),
        ("zip", "97301", "97310", "Salem, OR 97301"),
    ],
)
def test_a_reference_has_a_source_in_any_format_but_not_when_changed(name, right, wrong, evidence):
    assert check({name: right}, evidence) == {}
    assert check({name: wrong}, evidence) == {name: str(wrong)}


def test_a_nested_argument_is_named_by_its_path():
    arguments = {"items": [{"id": "K-100"}, {"id": "K-200"}], "cc": ["x@mail.example"]}
    assert check(arguments, "Add K-100.") == {"items[1].id": "K-200", "cc[0]": "x@mail.example"}


@pytest.mark.parametrize(
    "arguments",
    [
        {"body": "Call 415-555-0132 about the $80, or see https://x.example."},
        {"motivo": "El cliente pide 80 euros por el pedido X-1234"},
        {"notify": True, "note": None, "cc": [], "order_id": "", "amount": 0},
        {"quantity": 2, "adults": 3},
        {"timeout": 300, "max_results": 50, "duration_minutes": 45, "color": "#ff8800"},
        {"title": "Q3-2026", "filename": "report-2026.pdf", "branch": "fix-1234"},
        {"idempotency_key": "9f2c1e77-aa10"},
        {"start": "2026-03-15T09:30:00Z", "fecha": "15/03/2026", "until": "17:30"},
        {"country_code": "US", "calendar_id": "primary", "airport": "JFK"},
    ],
)
def test_what_the_model_is_meant_to_choose_needs_no_source(arguments):
    assert check(arguments, ASK) == {}


def test_a_code_that_is_used_as_a_key_needs_a_source():
    assert check({"cart": {"K-100": 2, "K-200": 1}}, "Add K-100.") == {"cart.K-200": "K-200"}


def test_a_file_needs_a_source_to_be_deleted_but_not_to_be_written():
    listing = "notes/ has plan.txt"
    assert check({"path": "notes/plan.txt"}, listing, name="delete_file") == {}
    assert check({"path": "notes/old.txt"}, listing, name="write_file") == {}
    assert list(check({"path": "notes/old.txt"}, listing, name="delete_file")) == ["path"]


@pytest.mark.parametrize(
    ("reply", "agreed"),
    [
        *((yes, True) for yes in ("Yes, please.", "That works, go ahead", "好的", "可以，退吧")),
        *((no, False) for no in ("No.", "Are you sure?", "That isn't correct", "Why?", "不可以")),
    ],
)
def test_what_the_model_proposed_has_a_source_once_the_user_agrees(reply, agreed):
    messages = [HumanMessage(ASK), AIMessage("Shall I refund $41.30?"), HumanMessage(reply)]
    assert (check({"amount": 41.3}, *evidence_for_write(messages)) == {}) is agreed


def test_a_failed_lookup_does_not_give_its_own_argument_a_source():
    messages = [HumanMessage(ASK), *exchange("get", {"id": "B-9921"}, "Error: no order B-9921")]
    assert check({"order": "B-9921"}, *evidence_for_write(messages)) == {"order": "B-9921"}


def test_the_id_of_a_thing_being_created_needs_no_source():
    arguments = {"coupon_code": "SPRING25", "customer_id": "C-904"}
    assert check(arguments, ASK, name="create_coupon") == {"customer_id": "C-904"}


def test_the_choices_and_defaults_of_a_schema_need_no_source_but_its_examples_do():
    plan = {"anyOf": [{"$ref": "#/$defs/Plan"}, {"type": "null"}]}
    schema = {
        "$defs": {"Plan": {"enum": ["PRO-2000"]}},
        "properties": {"plan_id": plan, "fee": {"default": 15}, "id": {"description": "As U-123"}},
    }
    arguments = {"plan_id": "PRO-2000", "fee": 15, "id": "U-123"}
    assert check(arguments, ASK, schema=schema) == {"id": "U-123"}


def test_a_source_is_found_in_the_middle_of_a_very_long_result():
    rows = [{"id": f"R-{n:05}", "price": n + 0.37} for n in range(4000)]
    arguments = {"rows": [*rows[1900:2100], {"id": "R-99999", "price": 2000.73}]}
    assert list(check(arguments, json.dumps(rows))) == ["rows[200].id", "rows[200].price"]


@pytest.mark.parametrize(
    ("arguments", "left_open", "given"),
    [
        ({"code": "SAVE10"}, "Create a 10% coupon", "Apply my coupon"),
        ({"price": 25}, "List the lamp, and pick a price", "List the lamp, and pick a photo"),
        ({"calories": 105}, "Log a banana", "Log a banana of 90 calories"),
    ],
)
def test_a_value_needs_no_source_if_the_user_left_it_open(arguments, left_open, given):
    assert check(arguments, left_open) == {}
    assert list(check(arguments, given)) == list(arguments)


def test_a_key_to_store_under_is_the_models_own_and_a_tickets_key_is_not():
    assert check({"key": "pref_1"}, "Remember that I like tea") == {}
    assert check({"key": "OPS-1234"}, "Close my ticket") == {"key": "OPS-1234"}

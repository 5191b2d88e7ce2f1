"""What large tool results cost: how grounding's time grows, and how long the event loop pauses.

No text is used twice, so no cache can help. `SUREFOOT_TOKENIZER=estimate` leaves tiktoken out.
"""

import argparse
import asyncio
import gc
import json
import os
import random
import time
from datetime import UTC, datetime, timedelta
from itertools import count, product

from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver

from surefoot import check_answer, count_tokens, create_react_agent

RESULT_BYTES = 3_000_000
REPEATS = 5
SEEDS = count()

LINES = {
    "table": (
        "| {code} | {name} | {day} | {units} | ${price} |",
        "| {code} | {name} | {day} | {units}件 | {price}元 |",
    ),
    "log": (
        "{day}T{time}Z INFO order={code} user={name} units={units} paid ${price} at {link}",
        "{day} {time} 信息 订单={code} 用户={name} 数量={units} 已付{price}元 {link}",
    ),
    "JSON": (None, None),
    "CSV": ("{code},{name},{day},{units},{price}",) * 2,
    "prose": (
        "On {day}, {name} bought {units} units for ${price}, and the order became {code}.",
        "{day}，{name}先生购买了{units}件商品，支付{price}元，订单号是{code}。",
    ),
}
CLAIMS = {
    "supported": (
        "- Order {code} of {name} on {day} had {units} units, and cost ${price}.",
        "- {name}先生在{day}的订单{code}有{units}件，花费{price}元。",
    ),
    "derived": (
        "- Order {code} had {units} units at ${price} each, for a total of ${total}.",
        "- 订单{code}有{units}件，每件{price}元，总共{total}元。",
    ),
}
CLAIMS["invented"] = CLAIMS["supported"]


def records(rows, is_chinese):
    rng = random.Random(next(SEEDS))
    for _ in range(rows):
        when = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(seconds=rng.randrange(200_000_000))
        units, cents = rng.randrange(2, 900), rng.randrange(1000, 9_000_000)
        syllables = (rng.choice("bdgklmnprstv") + rng.choice("aeiou") for _ in range(4))
        characters = (chr(rng.randrange(0x6000, 0x6400)) for _ in range(2))
        yield {
            "code": (code := f"ORD-{rng.randrange(10**6, 10**7)}"),
            "name": "王" + "".join(characters) if is_chinese else "".join(syllables).title(),
            "day": f"{when:%Y-%m-%d}",
            "time": f"{when:%H:%M:%S}",
            "units": units,
            "price": f"{cents / 100:.2f}",
            "total": f"{units * cents / 100:.2f}",
            "link": f"https://shop.example.com/orders/{code}",
        }


def written(rows, form, is_chinese):
    if line := LINES[form][is_chinese]:
        return (" " if form == "prose" else "\n").join(line.format(**row) for row in rows)
    return json.dumps([{**row, "total": None} for row in rows], ensure_ascii=False)


def seconds_to_check(size, form, is_chinese, kind):
    rows = list(records(size, is_chinese))
    told = records(size, is_chinese) if kind == "invented" else rows
    messages = [
        {"role": "user", "content": "列出订单。" if is_chinese else "List the orders."},
        AIMessage("", tool_calls=[{"name": "read_orders", "args": {}, "id": "1"}]),
        {"role": "tool", "tool_call_id": "1", "content": written(rows, form, is_chinese)},
        AIMessage("\n".join(CLAIMS[kind][is_chinese].format(**row) for row in told)),
    ]
    gc.collect()
    started = time.process_time()
    result = check_answer(messages)
    seconds = time.process_time() - started
    assert kind == "derived" or result.should_retry == (kind == "invented"), (form, kind)
    return seconds


def print_growth(rows):
    print(f"| CPU for {10 * rows} rows over {rows} | {' | '.join(CLAIMS)} |\n|---|---|---|---|")
    for form, is_chinese in product(LINES, (False, True)):
        cells = []
        for kind in CLAIMS:
            pairs = [
                [seconds_to_check(size, form, is_chinese, kind) for size in (rows, 10 * rows)]
                for _ in range(REPEATS)
            ]
            small, large = map(min, zip(*pairs, strict=True))
            cells.append(f"{large / small:.1f} ({large:.2f} s)")
        print(f"| {form}, {'Chinese' if is_chinese else 'English'} | {' | '.join(cells)} |")


def filled(form, is_chinese=False):
    text = written(list(records(RESULT_BYTES // 35, is_chinese)), form, is_chinese)
    return text.encode()[:RESULT_BYTES].decode(errors="ignore")


def digits(separator):
    rng = random.Random(next(SEEDS))
    numbers = (str(rng.randrange(10**6)) for _ in range(RESULT_BYTES // 5))
    return separator.join(numbers)[:RESULT_BYTES]


RESULTS = {
    "prose": lambda: filled("prose"),
    "log": lambda: filled("log"),
    "JSON on one line": lambda: filled("JSON"),
    "Chinese": lambda: filled("prose", is_chinese=True),
    "numbers": lambda: digits(" "),
    "one run of digits": lambda: digits(""),
    "content blocks": lambda: [{"type": "text", "text": t} for t in filled("log").splitlines()],
    "an error": lambda: ToolException(filled("log")),
}


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def turn_script():
    """It reads, searches, writes with made-up arguments, and gives a baseless answer."""
    refund = {"order_id": "ORD-12", "amount": 4821.375, "email": "kim@example.org"}
    answer = (
        "I have refunded order ORD-77, and the money is on its way to Kim Larsen. Your reference "
        "is RF-20931. On Friday, March 3, 2017 the 14 orders came to $9,876,543.21 in total, or "
        '12.5 kg a day, "as the auditor wrote" at https://example.org/audit. 王小明先生已确认。'
    )
    calls = {"read_orders": {"year": 2024}, "recall": {"query": "order 12 订单"}, "refund": refund}
    for name, arguments in calls.items():
        yield AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": f"c{next(SEEDS)}"}])
    yield from (AIMessage(answer), AIMessage("I could not find that."))


async def longest_pause(work):
    """In seconds of the clock, and of the process's CPU, which other programs cannot stretch."""
    task, pause, cpu = asyncio.ensure_future(work), 0, 0
    while not task.done():
        before = time.perf_counter(), time.process_time()
        await asyncio.sleep(0.001)
        pause = max(pause, time.perf_counter() - before[0])
        cpu = max(cpu, time.process_time() - before[1])
    assert task.result()["stop_reason"] == "completed", task.result()["errors"]
    return f"{pause:.2f} s ({cpu:.2f})"


async def two_turns(result):
    results = iter([result, "Nothing new."])

    @tool
    async def read_orders(year: int):
        """Read a year's orders."""
        if isinstance(found := next(results), Exception):
            raise found
        return found

    @tool
    async def refund(order_id: str, amount: float, email: str):
        """Refund an order."""

    read_orders.handle_tool_error, refund.metadata = True, {"effect": "write"}
    agent = create_react_agent(
        Scripted(messages=iter([*turn_script(), *turn_script()])),
        [read_orders, refund],
        checkpointer=InMemorySaver(),
        token_budget={"max_tokens": 400_000, "strategy": "mask", "recall": True},
        **dict.fromkeys(("reflection", "grounding", "reasoning_trace", "error_handling"), True),
    )
    turn = {"messages": ["Refund my last order."]}, {"configurable": {"thread_id": "1"}}
    gc.collect()
    return [await longest_pause(agent.ainvoke(*turn)) for _ in range(2)]


def print_pauses():
    count_tokens("")  # waits for the vocabulary
    asyncio.run(two_turns("A first run imports modules and compiles patterns."))
    print("| Longest pause (CPU), 3 MB of | In that turn | In the next |\n|---|---|---|")
    for name, result in RESULTS.items():
        print(f"| {name} | {' | '.join(asyncio.run(two_turns(result())))} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100, help="the rows of the smaller case")
    parser.add_argument("--only", choices=("growth", "pauses"))
    options = parser.parse_args()
    os.environ["LANGSMITH_TRACING"] = "false"
    if options.only != "pauses":
        print_growth(options.rows)
    if options.only != "growth":
        print_pauses()

"""Play the faults against Surefoot and its peers, and print a Markdown table."""

import argparse
import asyncio
import logging
import sys
import warnings

from . import table
from .cases import CASES
from .offline import go_offline
from .on_langgraph import open_deepagents, open_langchain, open_prebuilt, open_surefoot
from .on_openai_agents import open_openai_agents
from .on_pydantic_ai import open_pydantic_ai
from .trial import play

LIBRARIES = {
    "Surefoot": open_surefoot,
    "LangGraph prebuilt": open_prebuilt,
    "LangChain": open_langchain,
    "deepagents": open_deepagents,
    "pydantic-ai": open_pydantic_ai,
    "OpenAI Agents": open_openai_agents,
}


async def compare(cases, *, explained):
    for library in LIBRARIES.values():
        await play(CASES[0], library)  # so that no lazy import runs against another's deadline
    print(table.heading(LIBRARIES))
    results = []
    for case in cases:
        verdicts = await asyncio.gather(*(play(case, library) for library in LIBRARIES.values()))
        results.append(verdicts)
        print(table.case_row(case, verdicts), flush=True)
        if explained:
            explain(verdicts)
    print(table.totals(results))


def explain(verdicts):
    for name, verdict in zip(LIBRARIES, verdicts, strict=True):
        for label, turn in ((name, verdict.faulty), (f"{name}, next turn", verdict.following)):
            if turn.detail:
                print(f"    {label}: {turn.detail:.200}", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("text", nargs="?", default="", help="play only the faults named with this")
    parser.add_argument("--why", action="store_true", help="show each error and wrong answer")
    options = parser.parse_args()
    cases = [case for case in CASES if options.text.lower() in case.name.lower()]
    if not cases:
        parser.error(f"no fault has {options.text!r} in its name")
    go_offline()
    warnings.simplefilter("ignore")
    logging.disable()
    asyncio.run(compare(cases, explained=options.why))


if __name__ == "__main__":
    main()

"""Text that loops, and text that repeats for a reason."""

import random

import pytest

from surefoot.reliability.repetition import is_runaway

SENTENCES = ["Let me check that.", "Wait, that is wrong.", "I should look again."]
CHORUS = "Row on, row on, the tide is high\nWe will be home by morning\n"

LOOPS = {
    "sentence": "The depot has 3812 pallets. " * 80,
    "lines": "The depot has 3,812 pallets.\n" * 80,
    "semicolon": "I checked it; the depot is full. " * 80,
    "short": "Yes. " * 80,
    "phrase": "It is" + " very, very large and" * 60,
    "word": "Here is " + "the " * 100,
    "character": "It has" + "!" * 600,
    "paragraph": (" ".join(SENTENCES) + " Then I will count all the pallets there.\n\n") * 20,
    "any order": " ".join(random.Random(1).choices(SENTENCES, k=90)),
    "then an end": "I am checking. " * 80 + "It has 3812.",
    "Chinese": "仓库里有3812个托盘。" * 80,
    "Chinese character": "好" + "的" * 300,
    "endless row": "```\n" + "0, " * 3000,
}
REPEATS = {
    "empty": "",
    "table": "| a | b |\n|" + "-" * 200 + "|---|\n" + "| none | It is fine. |\n" * 200,
    "csv": "depot,state\n" + "ghent,open\n" * 300,
    "list": "".join(f"{n}. Depot {n} is open.\n" for n in range(100)),
    "bullets": "- Nothing to report.\n" * 80,
    "code": "```\n" + "step forward\n" * 200 + "```",
    "log": "ERROR Connection refused.\n" * 100,
    "json": "[" + '{"state": "It is open."}, ' * 200 + "]",
    "zeros": "0 " * 500,
    "song": "".join(f"Verse {n} is here\n{CHORUS * 4}" for n in range(6)) + "la " * 32,
    "rule": "=" * 120 + "\nTitle\n" + "_" * 120,
}


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_is_runaway(name):
    assert is_runaway(LOOPS[name])


@pytest.mark.parametrize("name", REPEATS)
def test_repeats_with_a_reason_pass(name):
    assert not is_runaway(REPEATS[name])


@pytest.mark.parametrize(
    "line",
    [
        "The depot opens at 9:30 on Monday. ",
        "- The depot has 3812 units.\n",
        "The depot has 3812 units\n",
        "I will check the depot (Ghent)\n",
        'He said "hello", and left. ',
        "{}. The depot is closed today.\n",
    ],
)
def test_a_sentence_with_a_figure_or_a_bullet_is_still_a_sentence(line):
    assert is_runaway("".join(line.format(number) for number in range(80)))

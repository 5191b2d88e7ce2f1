"""A program that was written against a release keeps working."""

import json

from tests.released.surface import FILE, surface


def only_grew(then, now):
    """A list of names, such as a setting's choices or its default tools, may gain a name."""
    if isinstance(then, dict) and isinstance(now, dict):
        return then.keys() == now.keys() and all(only_grew(then[key], now[key]) for key in then)
    if isinstance(then, list) and isinstance(now, list):
        if then and all(isinstance(item, str) for item in then):
            return all(item in now for item in then)
        return len(then) == len(now) and all(map(only_grew, then, now))
    return then == now


def is_widened(line, current):
    name, brace, schema = line.partition(" {")
    return any(
        only_grew(json.loads("{" + schema), json.loads(now.removeprefix(name)))
        for now in current
        if brace and now.startswith(name + brace)
    )


def test_the_public_api_and_the_settings_schemas_are_as_pinned():
    pinned, current = set(FILE.read_text(encoding="utf-8").splitlines()), set(surface())
    broken = {line for line in pinned - current if not is_widened(line, current)}

    assert not broken, "These are gone or changed, which may break a released program."
    assert not current - pinned, "If these are to stay for good: python -m tests.released.surface"


def test_a_setting_may_gain_a_choice_but_not_lose_one_or_change_its_default():
    pinned = 'setting A.b {"default": "x", "enum": ["x", "y"]}'

    assert is_widened(pinned, ['setting A.b {"default": "x", "enum": ["z", "x", "y"]}'])
    assert not is_widened(pinned, ['setting A.b {"default": "x", "enum": ["x", "z"]}'])
    assert not is_widened(pinned, ['setting A.b {"default": "y", "enum": ["x", "y"]}'])

"""A program that was written against a release keeps working."""

from tests.released.surface import FILE, surface


def test_the_public_api_and_the_settings_schemas_are_as_pinned():
    pinned, current = set(FILE.read_text(encoding="utf-8").splitlines()), set(surface())

    assert not pinned - current, "These are gone or changed, which may break a released program."
    assert not current - pinned, "If these are to stay for good: python -m tests.released.surface"

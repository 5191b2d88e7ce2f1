"""The option that hides drafts. It needs no policy: `loop/` reads it from the `Spec`."""

from typing import Annotated

from surefoot.policies.option import Option, setting


def _read(given: object) -> bool:
    if not isinstance(given, bool | None):
        raise ValueError(f"expected true or false, got {given!r}")
    return given is not False


STREAM_DRAFTS = Option(
    _read,
    Annotated[
        bool,
        setting(
            True,
            "Stream a reply as the model writes it. If false, an answer is sent whole, once it "
            "has been checked.",
            *("agent", "ground"),
        ),
    ],
    on=True,
    off=True,
)

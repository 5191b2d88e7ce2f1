from contextlib import ExitStack

import pytest

from tests.providers.vendors import VARIANTS, VENDORS


@pytest.fixture
def start():
    """Starts a stand-in, given its class or its name, and stops it after the test."""
    with ExitStack() as running:
        yield lambda kind, *steps, **options: running.enter_context(
            {**VENDORS, **VARIANTS}.get(kind, kind)(*steps, **options)
        )

from contextlib import ExitStack
from functools import cache

import pytest
from botocore.loaders import JSONFileLoader

from surefoot.providers import known
from tests.providers.vendors import VARIANTS, VENDORS, OpenAIChat, OpenAIResponses


@pytest.fixture(autouse=True)
def openai_s_own_address(monkeypatch):
    """OpenAI is known by its address, and the addresses of its two stand-ins pass for that."""
    own = set()
    enter = OpenAIChat.__enter__

    def entering(vendor):
        entered = enter(vendor)
        if type(vendor) in (OpenAIChat, OpenAIResponses):
            own.add(vendor.options["base_url"])
        return entered

    for kind in (OpenAIChat, OpenAIResponses):
        monkeypatch.setattr(kind, "__enter__", entering)
    monkeypatch.setattr(known, "_is_openai", lambda url: url.rstrip("/") in own)


@pytest.fixture(scope="session", autouse=True)
def service_descriptions_read_once():
    """botocore would parse megabytes of JSON for each client."""
    loader = JSONFileLoader()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(JSONFileLoader, "load_file", staticmethod(cache(loader.load_file)))
        yield


@pytest.fixture
def start():
    """Starts a stand-in, given its class or its name, and stops it after the test."""
    with ExitStack() as running:
        yield lambda kind, *steps, **options: running.enter_context(
            {**VENDORS, **VARIANTS}.get(kind, kind)(*steps, **options)
        )

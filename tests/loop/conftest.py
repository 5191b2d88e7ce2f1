"""The fault tests run on our own loop, and on LangChain's `create_agent` with the middleware."""

import pytest

from tests import support


def pytest_generate_tests(metafunc):
    if "either_loop" in metafunc.fixturenames:
        own_only = metafunc.definition.get_closest_marker("own_loop")
        loops = ["loop"] if own_only else ["loop", "middleware"]
        metafunc.parametrize("either_loop", loops, indirect=True)


@pytest.fixture
def either_loop(request, monkeypatch):
    if request.param == "middleware":
        monkeypatch.setattr(support, "create", support.with_middleware)

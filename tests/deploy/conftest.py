import pytest

from tests.deploy.support import KEYS, serving


@pytest.fixture(scope="module")
def site():
    with serving(KEYS) as site:
        yield site


@pytest.fixture
def alice(site):
    with site.client("alice") as client:
        yield client


@pytest.fixture
def bob(site):
    with site.client("bob") as client:
        yield client

"""These run under `make test-cluster` alone, which names a Python that has Aegra."""

import os

import pytest

from surefoot.testing import ScriptedProvider
from tests.cluster.cluster import running_cluster
from tests.deploy.conftest import alice, bob  # noqa: F401
from tests.deploy.support import KEYS, Site, obedient

collect_ignore_glob = [] if os.environ.get("SUREFOOT_TEST_AEGRA") else ["test_*.py"]


@pytest.fixture(scope="module")
def model():
    with ScriptedProvider(otherwise=obedient) as provider:
        yield provider


@pytest.fixture(scope="module")
def cluster(model, tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("logs"), {**model.env, **KEYS}) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def site(cluster, model):
    return Site(cluster.instances[0], model)

"""The dev server's tests of approvers, on Aegra."""

import pytest

from tests.cluster.cluster import running_cluster
from tests.deploy.support import KEYS
from tests.deploy.test_approvers import *  # noqa: F403
from tests.deploy.test_approvers import TOOLS

del site  # noqa: F821


@pytest.fixture(scope="module")
def cluster(model, tmp_path_factory):
    environment = {**model.env, **KEYS, **TOOLS}
    with running_cluster(tmp_path_factory.mktemp("logs"), environment) as cluster:
        yield cluster

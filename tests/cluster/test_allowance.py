"""The allowance and `surefoot stats` on Aegra, whose store has scopes of its own."""

import pytest

from tests.cluster.cluster import running_cluster
from tests.deploy.test_allowance import (  # noqa: F401
    ENV,
    test_each_user_has_an_allowance_and_sees_their_own_turns,
)


@pytest.fixture(scope="module")
def cluster(model, tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("logs"), {**model.env, **ENV}, 1) as cluster:
        yield cluster

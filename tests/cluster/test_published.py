"""The dev server's tests of published assistants, on Aegra."""

import pytest

from tests.cluster.cluster import running_cluster
from tests.deploy.support import Site
from tests.deploy.test_published import *  # noqa: F403
from tests.deploy.test_published import ENV

del TestWhatAegraLacks  # noqa: F821


@pytest.fixture(scope="module")
def site(model, tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("logs"), {**model.env, **ENV}, 1) as cluster:
        yield Site(cluster.instances[0], model)

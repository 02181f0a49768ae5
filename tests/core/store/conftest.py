"""An empty Redis behind Sentinel, and an empty cluster. Tests share them, and leave them whole."""

import pytest

from tests.redis_groups import ClusterGroup, SentinelGroup


@pytest.fixture(scope="session")
def _shared_sentinel(tmp_path_factory):
    with SentinelGroup(tmp_path_factory.mktemp("sentinel")) as group:
        yield group.start()


@pytest.fixture(scope="session")
def _shared_cluster(tmp_path_factory):
    with ClusterGroup(tmp_path_factory.mktemp("cluster")) as group:
        yield group.start()


@pytest.fixture
def sentinel(_shared_sentinel):
    return _emptied(_shared_sentinel)


@pytest.fixture
def cluster(_shared_cluster):
    return _emptied(_shared_cluster)


@pytest.fixture
def sentinel_url(sentinel):
    return sentinel.url


@pytest.fixture
def cluster_url(cluster):
    return cluster.url


def _emptied(group):
    for master in group.masters:
        master.client.flushall()
    return group

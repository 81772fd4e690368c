from functools import partial

import pytest


@pytest.fixture
def local_cluster():
    """Start a Dask cluster that listens on loopback alone, with no dashboard."""
    return partial(
        pytest.importorskip("distributed").LocalCluster,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )

import pytest

import explorer
from tests.support.served import served


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served(tmp_path_factory.mktemp("served")) as running:
        yield running


@pytest.fixture
def db(server):
    with explorer.open(server.location) as opened:
        yield opened


@pytest.fixture
def outage(tmp_path):
    """A node that is given its path fails until it is deleted."""
    (path := tmp_path / "outage").touch()
    return path

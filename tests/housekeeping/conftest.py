import contextlib

import pytest

from explorer.storage import open_store


@pytest.fixture
def store(database):
    with contextlib.closing(open_store(database.location)) as opened:
        yield opened

import pytest

from tests.stats.graphs import BILL


@pytest.fixture(autouse=True)
def _empty_bill():
    BILL.clear()

import pytest

from insulscope.store import Store


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "data", create=True) as opened:
        yield opened

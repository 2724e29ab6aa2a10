import pytest

from tests.service.crew import Crew


@pytest.fixture
def hire(tmp_path):
    """Make crews, each on its own service, that all work from one data folder."""
    crews = []

    def make(**options):
        crews.append(Crew(tmp_path / "data", **options))
        return crews[-1]

    yield make
    for each in crews:
        each.close()


@pytest.fixture
def crew(hire):
    return hire()

import contextlib

import pytest

from insulscope.settings import Leakage, Sound
from insulscope.sources.opening import open_source
from tests.sources.watch import Watch


@pytest.fixture
def attach(tmp_path, monkeypatch):
    """Make a stand-in, and put it where this process's drivers will find it."""
    with contextlib.ExitStack() as stack:

        def make(kind, *arguments, **options):
            device = kind(tmp_path / kind.__name__, *arguments, **options)
            stack.callback(device.close)
            for name, value in device.environment.items():
                monkeypatch.setenv(name, value)
            return device

        yield make


@pytest.fixture
def watch(attach):
    """Open a stand-in as a source."""
    with contextlib.ExitStack() as stack:

        def start(device, /, **changes):
            table = (Sound if device.section == "sound" else Leakage)(**device.table | changes)
            return Watch(stack.enter_context(open_source(table)))

        yield start


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home, for ALSA's configuration."""
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder

import contextlib
import io
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from insulscope.cli import main
from tests.browser import open_page  # noqa: F401
from tests.firmware.interpreter import micropython  # noqa: F401

# As the command does. Spinning BLAS threads make a loaded machine ten times slower.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Even when seeded, Hypothesis mixes in the constants of whichever of our modules are imported,
# which differs from one parallel run to the next. It has no setting for that.
providers._get_local_constants = lambda: providers._local_constants


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real recordings of ../shared/data are not here")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run the insulscope command in this process."""

    def run(*words):
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            try:
                status = main([str(word) for word in words])
            except SystemExit as stop:
                status = stop.code
        return Outcome(status, out.getvalue(), err.getvalue())

    return run

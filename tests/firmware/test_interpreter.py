"""The firmware as mpy-cross compiles it, on the real interpreter."""

import pytest

from tests.firmware import test_live, test_work


@pytest.fixture(scope="module")
def compiled(micropython, tmp_path_factory):
    return [micropython.compile(tmp_path_factory.mktemp("compiled"))]


@pytest.mark.parametrize("module", [test_live, test_work])
def test_the_applications_tests_pass_there_too(micropython, compiled, module):
    name = module.__name__.rpartition(".")[2]
    ran = micropython.script("run_tests", name, folders=compiled).decode().split()
    assert sorted(ran) == [each for each in dir(module) if each.startswith("test_")]


@pytest.mark.parametrize(("frames", "setup"), [(8000, "usual"), (1500, "largest")])
def test_a_patrol_fits_a_200_kb_heap_and_does_not_grow(micropython, compiled, frames, setup):
    heap = ("-X", "heapsize=200K")
    output = micropython.script("soak", frames, 1, setup, options=heap, folders=compiled)
    handled, saves, first, highest, last = map(int, output.split())
    assert handled >= frames
    assert saves >= frames // 400
    assert highest < 180_000
    assert last - first < 2000

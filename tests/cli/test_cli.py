import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile


def run(*words, python=(), **environment):
    command = [sys.executable, *python, "-m", "insulscope", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def imported(*words):
    done = run(*words, python=["-X", "importtime"])
    assert done.returncode == 0, done.stderr
    return {line.split("|")[-1].strip().partition(".")[0] for line in done.stderr.splitlines()}


@pytest.fixture
def recording(tmp_path):
    path = tmp_path / "опора.wav"
    soundfile.write(path, np.random.default_rng(0).normal(0, 0.01, 96_000), 96_000)
    return path


def test_help_imports_nothing_heavy():
    modules = imported("--help")
    assert "argparse" in modules
    assert not modules & {"numpy", "scipy", "ai_edge_litert", "tensorflow", "matplotlib"}


def test_inspecting_a_wav_imports_only_what_it_needs(recording):
    modules = imported("inspect", recording, "--model", "demo")
    assert "numpy" in modules
    assert not modules & {"scipy", "pandas", "joblib", "matplotlib", "insulscope_host"}


def test_a_name_that_the_console_cannot_show_is_escaped(recording):
    done = run("inspect", recording, PYTHONIOENCODING="cp1252")
    assert (done.returncode, done.stderr) == (0, "")
    assert "\\u043e" in done.stdout

"""Runs the README's commands as they are written, and follows every link of the manual."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

from tests.sources.devices import Microphone

ROOT = Path(__file__).parents[1]
FIRST, TOUR, MICROPHONE = (
    [shlex.split(line, comments=True) for line in block.splitlines()]
    for block in re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)
)


def start(words, folder, environment):
    return subprocess.Popen(
        [sys.executable, "-m", *words],
        cwd=folder,
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    out, err = process.communicate(timeout=600)
    assert process.returncode == 0, f"{process.args}: {err}"
    return out


def test_the_first_commands_are_make_targets():
    assert FIRST == [["make", "demo"], ["make", "test"]]
    plans = [subprocess.check_output([*words, "--dry-run"], cwd=ROOT, text=True) for words in FIRST]
    assert "insulscope demo" in plans[0]
    assert "pytest" in plans[1]


def test_the_tour(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    said = {words[1]: finish(start(words, tmp_path, {"HOME": str(tmp_path)})) for words in TOUR}
    assert "discharge: present" in said["inspect"]
    assert "site.tflite" in said["flash"]
    assert "perforated" in (tmp_path / "build/evaluation.html").read_text("utf-8")
    assert "P18-C" in (tmp_path / "build/report.html").read_text("utf-8")


def test_with_a_microphone(tmp_path):
    record, run = MICROPHONE
    environment = Microphone(tmp_path / "home").environment
    finish(start(record, tmp_path, environment))
    assert "P17-A" in (tmp_path / "build/real/manifest.csv").read_text("utf-8")
    service = start(run, tmp_path, environment | {"PYTHONUNBUFFERED": "1"})
    deadline = threading.Timer(120, service.kill)
    deadline.start()
    try:
        assert any("DISCHARGE" in line for line in service.stdout)
    finally:
        deadline.cancel()
        service.send_signal(signal.SIGINT)
    finish(service)


def test_every_link_leads_to_a_file():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("hardware/*.md")]
    links = [
        page.parent / target
        for page in pages
        for target in re.findall(r'(?:\]\(|src=")(?!\w+:)([^)"#]+)', page.read_text("utf-8"))
    ]
    assert [link for link in links if not link.exists()] == []
    assert set(pages[1:]) <= {link.resolve() for link in links}

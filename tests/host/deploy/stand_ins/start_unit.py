"""Starts the installed unit as systemd would, within a test's Pi, and waits until it is ready."""

import os
import select
import socket
import subprocess
import sys
from pathlib import Path

root = Path(os.environ["INSULSCOPE_ROOT"])
lines = (root / "etc/systemd/system/insulscope.service").read_text("utf-8").splitlines()
unit = dict(line.split("=", 1) for line in lines if "=" in line)


def command(key):
    words = unit[key].lstrip("-+").split()
    return [f"{root}{word}" if word.startswith(("/opt/", "/etc/")) else word for word in words]


with (
    socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices,
    (root / "journal").open("w") as log,
):
    notices.bind("")
    options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "start_new_session": True}
    subprocess.run(command("ExecStartPre"), check=True, **options)
    (root / "var/lib" / unit["StateDirectory"]).mkdir(parents=True, exist_ok=True)
    os.environ["NOTIFY_SOCKET"] = "@" + notices.getsockname()[1:].decode()
    service = subprocess.Popen(command("ExecStart"), **options)
    (root / "pid").write_text(f"{service.pid}\n", "ascii")
    while service.poll() is None:
        if select.select([notices], [], [], 0.01)[0] and notices.recv(99) == b"READY=1":
            sys.exit(0)
    sys.exit(1)

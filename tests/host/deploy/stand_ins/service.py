"""A release's `insulscope` that starts at once. It notes what it is, and ends as MARK says."""

import os
import socket
import sys
import time
from pathlib import Path

MARK = "unmarked"

if __package__ == "insulscope.upkeep":
    sys.exit("wrong answers" if MARK == "fails its check" else 0)
if MARK == "crashes":
    sys.exit("The cause.\nThe fix.")
site = Path(sys.argv[-1]).parent
title = (site / "settings.toml").read_text("utf-8").splitlines()[0]
parts = MARK, title, *(path.name for path in site.glob("models/*"))
Path(os.environ["INSULSCOPE_ROOT"], "running").write_text(", ".join(parts), "utf-8")
with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
    systemd.sendto(b"READY=1", "\0" + os.environ["NOTIFY_SOCKET"][1:])
time.sleep(0.05 if MARK == "dies soon" else 600)

"""Sends readiness and watchdog notifications to systemd: see sd_notify(3)."""

import contextlib
import os
import socket


def notify(message: str) -> None:
    """Send a message if systemd asked for them, without waiting."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    # An abstract socket's leading zero byte is written as @.
    if address.startswith("@"):
        address = "\0" + address[1:]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, contextlib.suppress(OSError):
        sender.setblocking(False)
        sender.sendto(message.encode("utf-8"), address)

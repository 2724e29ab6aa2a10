"""Messages to bytes and back, with no I/O: `$`, a JSON array, `*`, its CRC-32, a newline."""

import json
from binascii import crc32

from insulscope_handheld.fields import RECORDS, Record

LONGEST_FRAME = 1280
_TRAILER = len("*01234567")


def encode(message: Record) -> bytes:
    """Return a message's frame, which is printable ASCII so that it cannot disturb the REPL."""
    tagged: list[object] = [message.TAG]
    # `$` is escaped so that it always marks a start, and a lost newline costs one frame only.
    line = json.dumps(tagged + message.values(), separators=(",", ":")).replace("$", "\\u0024")
    if max(line) > "~":
        # MicroPython's JSON escapes nothing above ASCII.
        line = "".join([each if each <= "~" else f"\\u{ord(each):04x}" for each in line])
    body = line.encode("utf-8")
    return b"$" + body + _trailer(body) + b"\n"


def _trailer(body: bytes) -> bytes:
    return f"*{crc32(body):08x}".encode("utf-8")  # noqa: UP012


class Decoder:
    """Decodes messages from a byte stream that is cut anywhere. It buffers at most one frame."""

    def __init__(self) -> None:
        self.partial = b""
        # Lines that began as a frame and were no valid message.
        self.damaged = 0

    def feed(self, data: bytes) -> list[Record]:
        """Return the messages that these bytes complete."""
        lines = (self.partial + data).split(b"\n")
        rest = lines.pop()
        start = rest.rfind(b"$")
        self.partial = rest[start:] if start >= 0 and len(rest) - start <= LONGEST_FRAME else b""
        messages = []
        for line in lines:
            start = line.rfind(b"$")
            if start < 0 or len(line) - start > LONGEST_FRAME:
                continue
            # A terminal that is not yet raw adds carriage returns.
            message = _parse(line[start + 1 :].rstrip(b"\r"))
            if message is None:
                self.damaged += 1
            else:
                messages.append(message)
        return messages


def _parse(frame: bytes) -> Record | None:
    body = frame[:-_TRAILER]
    if frame[-_TRAILER:] != _trailer(body):
        return None
    try:
        values = json.loads(body.decode("utf-8"))
        return RECORDS[values[0]](*values[1:])
    except (ValueError, TypeError, LookupError, OverflowError, RuntimeError):
        return None

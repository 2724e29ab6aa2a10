"""What a driver's process writes to its parent: a header, then raw samples or JSON."""

import struct

# The kind, the time on the machine's monotonic clock, and the payload's length.
HEADER = struct.Struct("<cdI")

# The driver is loaded, and is about to open its device.
OPENING = b"t"
# {"rate_hz", "name", "identity"}
OPENED = b"o"
# Sound as int16, or volts as float64. From the headphones, empty: one block has been played.
SAMPLES = b"s"
# {"cause", "fix"}
FAULT = b"f"


class DeviceError(Exception):
    """Why a device gives nothing: a short cause in a crew's words, and what to do."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(cause)
        self.cause, self.fix = cause, fix


def overrun(noun: str) -> DeviceError:
    """Return the fault of samples that were not fetched in time."""
    return DeviceError(
        f"{noun} overrun: samples lost", "Stop other programs, or try another USB socket."
    )

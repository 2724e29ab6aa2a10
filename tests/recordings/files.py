"""A known current, and ways to save it and read it back."""

import numpy as np
import pytest

from insulscope.errors import UserError
from insulscope.recordings import ReadOptions, open_recording

RATE_HZ = 5000
TIME_S = np.arange(600) / RATE_HZ
CURRENT_MA = (12 * np.sin(2 * np.pi * 50 * TIME_S + 0.4)).round(3)
VOLTAGE_KV = (10 * np.sin(2 * np.pi * 50 * TIME_S)).round(3)


def rows(template):
    """Fill the template for each sample: n, t (s), ms, i (mA), a (A), ua (uA) and u (kV)."""
    return "".join(
        template.format(n=n, t=t, ms=t * 1e3, i=i, a=i / 1e3, ua=i * 1e3, u=u) + "\n"
        for n, (t, i, u) in enumerate(zip(TIME_S, CURRENT_MA, VOLTAGE_KV, strict=True))
    )


def saved(folder, text, name="current.csv", encoding="utf-8"):
    path = folder / name
    path.write_bytes(text.encode(encoding))
    return path


def read(path, **options):
    recording = open_recording(path, ReadOptions(**options))
    samples = np.concatenate(list(recording.blocks(250)))
    assert len(samples) == recording.samples
    return recording.stream, samples


def assert_known_current(path, **options):
    stream, samples = read(path, **options)
    assert (stream.sensor, stream.rate_hz) == ("leakage", RATE_HZ)
    np.testing.assert_array_equal(samples, CURRENT_MA.astype(np.float32))


def refusal(path, **options):
    with pytest.raises(UserError) as caught:
        read(path, **options)
    message = str(caught.value)
    assert message.startswith(f"{path}: ")
    assert "\n" not in message
    return message.removeprefix(f"{path}: ")

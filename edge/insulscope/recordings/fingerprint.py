"""Tells whether two files hold the same recording."""

import hashlib
from dataclasses import replace
from pathlib import Path

from insulscope.recordings.opening import open_recording
from insulscope.recordings.traces import ReadOptions

_BLOCK_SAMPLES = 1 << 18


def fingerprint(path: Path, options: ReadOptions) -> str:
    """Hash the samples, which another name, header, lossless format or --scale does not change."""
    unscaled = replace(options, scale=options.scale and 1)
    digest = hashlib.sha256()
    for block in open_recording(path, unscaled).blocks(_BLOCK_SAMPLES):
        digest.update(block.data)
    return digest.hexdigest()

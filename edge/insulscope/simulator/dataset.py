"""Writes simulated recordings as a dataset: the files and their manifest."""

import csv
import itertools
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from insulscope._util.progress import progress
from insulscope.errors import UserError
from insulscope.sensors import Sensor
from insulscope.simulator.designs import Recording
from insulscope.simulator.ultrasound import BLOCK_S

_STAGING = ".unfinished-"
_MANIFEST = "manifest.csv"


def write_dataset(folder: Path, recordings: Sequence[Recording]) -> list[dict[str, str]]:
    """Write into a new or empty folder, on all cores, and return the manifest's rows."""
    from joblib import Parallel, delayed

    _prepare(folder, recordings)
    # Write into a staging folder, so that an interrupted run leaves no partial dataset.
    with tempfile.TemporaryDirectory(prefix=_STAGING, dir=folder) as name:
        staging = Path(name).resolve()
        written = Parallel(n_jobs=-1, return_as="generator")(
            delayed(_write)(staging, recording) for recording in recordings
        )
        rows = [row for part in progress(written, "Simulating", len(recordings)) for row in part]
        with (staging / _MANIFEST).open("w", encoding="utf-8", newline="") as manifest:
            writer = csv.DictWriter(manifest, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        _require_empty(folder)
        for file in [*(row["file"] for row in rows), _MANIFEST]:
            (staging / file).rename(folder / file)
    return rows


def _require_empty(folder: Path) -> None:
    if folder.is_file() or any(not path.name.startswith(_STAGING) for path in folder.glob("*")):
        raise UserError(
            f"{folder} is in use, and nothing is overwritten. Name a new or empty folder."
        )


def _prepare(folder: Path, recordings: Sequence[Recording]) -> None:
    _require_empty(folder)
    folder.mkdir(parents=True, exist_ok=True)
    needed = sum(
        each.seconds * each.scene.rate_hz * (20 if _is_leakage(each) else 2) for each in recordings
    )
    free = shutil.disk_usage(folder).free
    if needed > free:
        raise UserError(
            f"The dataset needs about {needed / 1e9:,.1f} GB, and {folder} has {free / 1e9:,.1f} "
            "GB free. Ask for fewer specimens or seconds."
        )


def _is_leakage(recording: Recording) -> bool:
    return recording.scene.stream.sensor is Sensor.LEAKAGE


def _write(folder: Path, recording: Recording) -> list[dict[str, str]]:
    from insulscope.recordings import write_recording

    scene = recording.scene
    suffix = ".csv" if _is_leakage(recording) else ".wav"
    blocks = scene.blocks(recording.seconds)
    more_blocks = round(recording.file_seconds / BLOCK_S) - 1 if recording.file_seconds else None
    rows = []
    for part, first in enumerate(blocks, 1):
        file = recording.name + (f"-{part:02}" if recording.file_seconds else "") + suffix
        content = itertools.chain([first], itertools.islice(blocks, more_blocks))
        write_recording(folder / file, scene.stream, content)
        rows.append({"file": file, **scene.labels})
    return rows

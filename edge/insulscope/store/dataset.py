"""Exports labelled evidence as a dataset for `train`."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from insulscope._util.progress import progress
from insulscope.errors import UserError
from insulscope.sensors import Sensor
from insulscope.store.archive import Archive
from insulscope.store.labels import CIRCUMSTANCES
from insulscope.store.records import Inspection, Reading
from insulscope.store.text import as_csv

_Clip = tuple[Inspection, Reading, dict[str, str]]


@dataclass(frozen=True)
class ExportResult:
    """What went into a dataset."""

    sensor: Sensor
    targets: list[str]
    clips: int
    simulated: bool
    # How many labelled clips stayed out, by cause.
    left_out: Counter[str]


def export_dataset(
    archive: Archive, folder: Path, sensor: Sensor | None, targets: Sequence[str]
) -> ExportResult:
    """Write one sensor's labelled clips and their manifest into a new or empty folder."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UserError(f"{folder} is in use, and nothing is overwritten. Name a new folder.")
    clips = _labelled_clips(archive, sensor)
    simulated = all(record.simulated for record, _, _ in clips)
    given = (labels for record, _, labels in clips if record.simulated == simulated)
    targets = [each.lower() for each in targets] or sorted(set[str]().union(*given))
    kept: dict[str, _Clip] = {}
    left_out: Counter[str] = Counter()
    for clip in clips:
        cause = _why_left_out(archive, clip, targets, simulated)
        if cause or kept.setdefault(clip[1].evidence, clip) is not clip:
            left_out[cause or "the same signal as another"] += 1
    if not kept:
        causes = ", ".join(f"{count} {cause}" for cause, count in left_out.items())
        raise UserError(f"No labelled clip can be exported: {causes}. Label more, or use --target.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    # An interrupted run must leave nothing that could pass for a dataset.
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder.parent) as name:
        (staging := Path(name, "dataset")).mkdir()
        _write(archive, list(kept.values()), targets, staging)
        if folder.exists():
            folder.rmdir()
        staging.rename(folder)
    return ExportResult(clips[0][1].stream.sensor, targets, len(kept), simulated, left_out)


def _labelled_clips(archive: Archive, sensor: Sensor | None) -> list[_Clip]:
    clips = [
        (record, reading, archive.labels[record.key])
        for history in archive.histories.values()
        for visit in history
        for record in visit.inspections
        for reading in record.readings
        if record.key in archive.labels and sensor in (None, reading.stream.sensor)
    ]
    sensors = sorted({reading.stream.sensor for _, reading, _ in clips})
    if not sensors:
        raise UserError(
            f"No {sensor or 'saved'} clip has a label. Give one with: "
            "insulscope label DIR ASSET perforated=yes"
        )
    if len(sensors) > 1:
        raise UserError(f"There are labelled clips of {' and '.join(sensors)}. Choose a --sensor.")
    return clips


def _why_left_out(archive: Archive, clip: _Clip, targets: list[str], simulated: bool) -> str | None:
    record, reading, labels = clip
    if record.simulated != simulated:
        return "simulated"
    if reading.status != "ok" or not reading.evidence:
        return "with no valid measurement"
    if record.other_source_of(reading):
        return "marked as not the insulator"
    if lacking := [target for target in targets if target not in labels]:
        return f"with no label for {lacking[0]!r}"
    if not archive.evidence_for(reading.evidence).is_whole(reading.evidence):
        return "with missing or damaged evidence"
    return None


def _write(archive: Archive, clips: list[_Clip], targets: list[str], folder: Path) -> None:
    rows = []
    for number, (record, reading, labels) in enumerate(progress(clips, "clips"), 1):
        asset = archive.assets[record.asset.name]
        source = archive.evidence_for(reading.evidence).path(reading.evidence)
        stem = "-".join([f"{number:05}", *re.findall(r"\w+", asset.name[:40])])
        shutil.copyfile(source, folder / (stem + source.suffix))
        kv = f"{asset.kv:g}" if asset.kv else None
        distance_m = f"{record.distance_m:g}" if record.distance_m else None
        values = asset.material, asset.units, kv, distance_m, record.weather
        circumstances = zip(
            CIRCUMSTANCES, (*values, record.time.date(), record.simulated), strict=True
        )
        own = {
            "file": stem + source.suffix,
            "specimen": asset.name,
            "sensor": reading.stream.sensor,
        }
        rows.append(labels | own | dict(circumstances))
    known = [name for name in CIRCUMSTANCES if any(row[name] for row in rows)]
    manifest = as_csv(["file", "specimen", "sensor", *targets, *known], rows)
    (folder / "manifest.csv").write_bytes(manifest.encode("utf-8"))

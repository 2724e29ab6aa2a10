"""Builds the record of an inspection, alike for a live probe and for an imported file."""

import hashlib
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from insulscope import __version__
from insulscope.models import Model
from insulscope.sensors import StreamFormat
from insulscope.store.records import Asset, Inspection, Reading
from insulscope.summary import Summary


def why_model_does_not_fit(model: Model, stream: StreamFormat, asset: Asset) -> str | None:
    """Return why the model may not judge this signal of this asset, or None if it may."""
    return model.why_unsuited(stream) or asset.mismatch(model.card.data.conditions)


def build_reading(
    stream: StreamFormat, summary: Summary, device: str = "", models: Sequence[Model] = ()
) -> Reading:
    """Return one sensor's part of a record, with each model's hash under its file name."""
    hashes: dict[str, str] = {}
    for number, model in enumerate(models, 1):
        name = Path(model.name).name
        # Two folders may each hold a model.tflite.
        key = f"{name} ({number})" if name in hashes else name
        hashes[key] = hashlib.sha256(model.content).hexdigest()
    facts = summary["findings"], summary["measurements"], summary["mains_hz"]
    return Reading(stream, str(summary["status"]), *facts, tuple(summary["alarms"]), device, hashes)


def build_inspection(
    key: str,
    asset: Asset,
    readings: Sequence[Reading],
    time: datetime,
    settings: Mapping[str, Any],
    **fields: Any,
) -> Inspection:
    """Return a record that names this release. `fields` are the rest of Inspection's."""
    stamped = {**settings, "release": __version__}
    return Inspection(key, asset, tuple(readings), time, settings=stamped, **fields)

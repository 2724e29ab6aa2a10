"""Formats a model's card as text or JSON, for `info` and `train`."""

import json
import time
from dataclasses import asdict

import numpy as np

from insulscope.models.card import PartSize, Score
from insulscope.models.container import FORMAT_VERSION
from insulscope.models.model import Model
from insulscope.sensors import Sensor, StreamFormat
from insulscope.voting import Check
from insulscope.windows import Analyser, LeakageWindows, Windows

_TIMED_CALLS = 20


def card_json(model: Model) -> str:
    """Return the card without its tables of numbers, and with the model's size and speed."""
    card = model.card
    data = asdict(card.data)
    del data["training_hashes"]
    described = {
        "file": model.name,
        "format": FORMAT_VERSION,
        "sensor": card.sensor,
        "architecture": card.architecture,
        "front_end": card.front_end.kind,
        "lowest_rate_hz": card.front_end.lowest_rate_hz,
        "simulated": card.simulated,
        "data": data,
        "targets": {
            check.name: {
                "labels": check.labels,
                "normal": None if check.normal is None else check.labels[check.normal],
                "count": check.count,
                **asdict(card.scores[check.name]),
            }
            for check in card.checks
        },
        "unfamiliar_gate": card.gate is not None,
        "quantization": card.quantization,
        "settings": card.settings,
        "size_bytes": len(model.content),
        "seconds_per_window": seconds_per_window(model),
        "cautions": card.cautions,
    }
    return json.dumps(described)


def card_text(model: Model) -> str:
    """Return the card as lines for a terminal. The scores come last."""
    card, data = model.card, model.card.data
    origin = "SIMULATED data" if card.simulated else "real recordings"
    rows = [
        ("Sensor", f"{card.sensor}, at {card.front_end.lowest_rate_hz:g} Hz or faster"),
        ("Data", f"{data.dataset} ({origin})"),
        ("Trained on", _part_text(data.training)),
        *((f"  {name}", ", ".join(values)) for name, values in data.conditions.items()),
        *([] if card.sensor is Sensor.LEAKAGE else [("Range", data.trained_range.text())]),
        ("Held out", _part_text(data.held_out)),
        ("Split", data.split),
        ("Settings", ", ".join(f"{name} {value}" for name, value in card.settings.items())),
        ("Int8", card.quantization),
        ("Size", f"{len(model.content) / 1000:.1f} KB"),
        ("Time", f"{1000 * seconds_per_window(model):.3f} ms a window on this machine"),
        *(("Caution", caution) for caution in card.cautions),
    ]
    width = max(len(name) for name, _ in rows)
    lines = [f"{model.name}: {card.architecture} model"]
    lines += [f"  {name:{width}}  {text}" for name, text in rows]
    for check in card.checks:
        lines += _target_lines(check, card.scores[check.name], card.sensor.window_s)
    return "\n".join(lines)


def seconds_per_window(model: Model) -> float:
    """Time the features, the network and the gate on one window at a time."""
    stream = StreamFormat(model.card.sensor, model.card.front_end.lowest_rate_hz)
    noise = np.random.default_rng(0).standard_normal((1, stream.window_samples), np.float32)
    windows: Windows = LeakageWindows(noise, 0, [None])
    if stream.sensor is not Sensor.LEAKAGE:
        windows = Analyser(stream).analyse(noise, noise.var(axis=1), 0)
    voter = model.voter(stream)
    times_s: list[float] = []
    while len(times_s) < _TIMED_CALLS and sum(times_s) < 1:
        start_s = time.perf_counter()
        voter.vote(windows)
        times_s.append(time.perf_counter() - start_s)
    return min(times_s)


def _part_text(part: PartSize) -> str:
    return ", ".join(
        f"{count:,} {name if count != 1 else name[:-1]}" for name, count in asdict(part).items()
    )


def _target_lines(check: Check, score: Score, window_s: float) -> list[str]:
    labels = (
        f"{label} (normal)" if index == check.normal else label
        for index, label in enumerate(check.labels)
    )
    wrong = (
        "" if score.confirmed_wrong is None else f", {score.confirmed_wrong:.1%} confirmed wrong"
    )
    return [
        f"{check.name}: {', '.join(labels)}",
        f"  Double check: {check.count} votes ({check.count * window_s:g} s){wrong}; "
        f"{score.count_reason}",
        f"  Held-out balanced accuracy: {score.int8_accuracy:.1%} in int8, "
        f"{score.float_accuracy:.1%} in float; {score.unsure:.1%} unsure, "
        f"{score.unfamiliar:.1%} unfamiliar",
    ]

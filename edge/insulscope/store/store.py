"""Saves and finds inspections, their labels, and each probe's baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from insulscope.errors import UserError
from insulscope.store.database import Database
from insulscope.store.evidence import Evidence, Signal
from insulscope.store.history import in_order, visits
from insulscope.store.patrol import Patrol
from insulscope.store.records import Inspection


class Store:
    """An open data folder. Threads may share one, and several processes may each have their own.

    Whatever fails raises UserError or OSError, and leaves the records as they were.
    """

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self.folder = folder
        self.database = Database(folder, create=create)
        self.evidence = Evidence(folder)
        self.patrol = Patrol(self.database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def find(self, key: str) -> Inspection | None:
        """Return the inspection that was saved under that key, if any."""
        return next(iter(self._select("WHERE key = ?", key)), None)

    def save(
        self, inspection: Inspection, signals: Sequence[Signal], *, overwrite: bool = False
    ) -> bool:
        """Store it with one signal for each reading; it is on the disk when this returns.

        Return False, and change nothing, if its key is already here and is not to be overwritten.
        """
        if not overwrite and self.find(inspection.key):
            return False
        # Evidence goes first, so that no record can ever name a file that is not whole.
        readings = []
        for reading, signal in zip(inspection.readings, signals, strict=True):
            name, samples = self.evidence.keep(reading.stream, signal)
            seconds = samples / reading.stream.rate_hz
            readings.append(replace(reading, evidence=name, seconds=seconds))
        with self.database.transaction():
            [(last,)] = self.database.run("SELECT coalesce(max(number), 0) FROM inspections")
            origin = self.database.get("origin")
            record = replace(inspection, readings=tuple(readings), origin=origin, sequence=last + 1)
            row = record.key, origin, record.sequence, record.asset.name, record.to_json()
            # One record that cannot be read back would stop every report of this folder.
            self._decode(record.key, row[-1])
            is_new = overwrite or not self.find(record.key)
            if is_new:
                self.database.run("REPLACE INTO inspections VALUES (NULL, ?, ?, ?, ?, ?)", *row)
        return is_new

    def inspections(self, asset: str | None = None) -> list[Inspection]:
        """Return every inspection, or one asset's, in the order of saving."""
        return self._select("") if asset is None else self._select("WHERE asset = ?", asset)

    def last_result(self, asset: str, *, simulated: bool = False) -> str:
        """Return the last visit's headline, or "". Only real, or only simulated, visits count."""
        records = [each for each in self.inspections(asset) if each.simulated == simulated]
        return visits(in_order(records))[-1].result() if records else ""

    def baseline(self, device: str) -> Any:
        """Return that microphone's baseline for the probe check, or None."""
        return self.database.get(f"baseline {device}")

    def set_baseline(self, device: str, baseline: object) -> None:
        """Store that microphone's baseline, which may be any JSON value."""
        self.database.put(f"baseline {device}", baseline)

    def probe_checks(self) -> dict[str, Any]:
        """Return the result of each microphone's latest probe check."""
        return self.database.get("probe checks") or {}

    def set_probe_check(self, device: str, outcome: object) -> None:
        """Store the result of that microphone's latest probe check, as any JSON value."""
        with self.database.transaction():
            self.database.put("probe checks", self.probe_checks() | {device: outcome})

    def set_labels(self, labels: Mapping[str, Mapping[str, str]]) -> None:
        """Record each target's label, for inspections by key. An empty label takes one back."""
        time = datetime.now(UTC).isoformat(timespec="microseconds")
        with self.database.transaction():
            for key, targets in labels.items():
                for target, label in targets.items():
                    row = key, target, time, label
                    self.database.run("INSERT OR REPLACE INTO labels VALUES (?, ?, ?, ?)", *row)

    def label_log(self) -> list[tuple[str, str, str, str]]:
        """Return every label ever given, as (time, key, target, label)."""
        return self.database.run("SELECT time, key, target, label FROM labels")

    def _select(self, where: str, *values: str) -> list[Inspection]:
        query = f"SELECT key, record FROM inspections {where} ORDER BY number"
        return [self._decode(*row) for row in self.database.run(query, *values)]

    def _decode(self, key: str, record: str) -> Inspection:
        try:
            return Inspection.from_json(record)
        except ValueError as error:
            raise UserError(
                f"{self.database.path}: the record {key!r} is not valid ({error}). "
                "If another program changed it, undo that or restore a copy of the folder."
            ) from None

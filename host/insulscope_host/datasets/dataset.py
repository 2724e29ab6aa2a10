"""A dataset once it has been found and checked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from insulscope.errors import UserError
from insulscope.recordings import ReadOptions
from insulscope.recordings.manifests import stated_distance_m
from insulscope.sensors import Sensor, StreamFormat
from insulscope_host.datasets.names import plain, suggestion


@dataclass(frozen=True)
class Entry:
    """One recording. `open_recording(entry.path, entry.options)` reads it."""

    path: Path
    options: ReadOptions
    # Its path within the dataset, with the channel where a file is listed once for each.
    name: str
    # Where a message sends the user: a row of the manifest, or the file.
    place: str
    specimen: str
    # The targets and groupings, in plain spelling. A cell left empty is "".
    columns: Mapping[str, str]
    stream: StreamFormat
    samples: int
    # A hash of the samples, which a new name, header or lossless format does not change.
    fingerprint: str

    @property
    def distance_m(self) -> float | None:
        """The distance from the probe to the insulator, if the manifest gives it."""
        return stated_distance_m(self.columns)

    def value(self, column: str) -> str:
        """Return its cell in a column, which may also be `specimen` or `file`."""
        return {"specimen": self.specimen, "file": self.name, **self.columns}[column]


@dataclass(frozen=True)
class Dataset:
    """Labelled recordings from one kind of sensor."""

    folder: Path
    sensor: Sensor
    entries: tuple[Entry, ...]
    # The names of the targets and groupings, in the manifest's order.
    columns: tuple[str, ...]
    # If false, each file counts as one specimen, and every report must say so.
    names_specimens: bool

    @property
    def simulated(self) -> bool:
        """Whether any recording came from the simulator."""
        return any(entry.stream.simulated for entry in self.entries)

    @property
    def specimens(self) -> list[str]:
        """The specimen of each entry."""
        return self.values("specimen")

    def values(self, column: str) -> list[str]:
        """Return each entry's cell in a column."""
        return [entry.value(column) for entry in self.entries]

    def column(self, typed: str) -> str:
        """Return the column that the user means, or raise UserError with the nearest spelling."""
        name, choices = plain(typed.casefold()), (*self.columns, "specimen", "file")
        if name not in choices:
            raise UserError(f"{self.folder} has no column '{name}'. {suggestion(name, choices)}")
        return name

    def subset(self, indices: Iterable[int]) -> "Dataset":
        """Return the dataset of just these entries."""
        return replace(self, entries=tuple(self.entries[index] for index in indices))

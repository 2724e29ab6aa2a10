"""Opens and checks every recording of a dataset, so that a fault shows before any training."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from insulscope._util.progress import progress
from insulscope.errors import UserError, explain
from insulscope.recordings import ReadOptions, open_recording
from insulscope.recordings.fingerprint import fingerprint
from insulscope.recordings.manifests import find_manifest
from insulscope.sensors import Sensor
from insulscope_host.datasets.dataset import Dataset, Entry
from insulscope_host.datasets.listings import UnopenedEntry, list_folders, list_manifest
from insulscope_host.datasets.targets import labels_in

_NO_OPTIONS = ReadOptions()


def load_dataset(
    path: Path, sensor: Sensor | None = None, options: ReadOptions = _NO_OPTIONS
) -> Dataset:
    """Return the dataset in a folder, or that of a manifest; or raise UserError."""
    options = replace(options, sensor=sensor or options.sensor)
    if path.is_dir():
        folder, manifest = path, find_manifest(path)
    elif path.suffix.lower() in (".csv", ".tsv", ".xlsx") and path.is_file():
        folder, manifest = path.parent, path
    else:
        raise UserError(
            f"{path} is not a folder. A dataset is a folder with a subfolder for each label, "
            "or with a manifest.csv."
        )
    listings = list_manifest(manifest, options) if manifest else list_folders(folder, options)
    # Decoding and hashing both release the interpreter's lock.
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        entries = tuple(progress(threads.map(_open, listings), "checking", len(listings)))
    first: dict[str, Entry] = {}
    for entry in entries:
        if entry.stream.sensor is not entries[0].stream.sensor:
            raise UserError(
                f"{entry.place}: this is {entry.stream.sensor}, and {entries[0].name} is "
                f"{entries[0].stream.sensor}. Keep a dataset for each sensor."
            )
        if (earlier := first.setdefault(entry.fingerprint, entry)) is not entry:
            raise UserError(
                f"{entry.place}: '{entry.name}' is the same recording as '{earlier.name}' "
                f"({earlier.place}). Remove one: twice listed, it could be trained and tested on."
            )
    dataset = Dataset(
        folder=folder,
        sensor=entries[0].stream.sensor,
        entries=entries,
        columns=tuple(listings[0].columns),
        names_specimens=listings[0].specimen is not None,
    )
    if dataset.names_specimens:
        # One insulator spelt two ways could be both trained and tested on.
        labels_in(dataset, "specimen")
    return dataset


def _open(listing: UnopenedEntry) -> Entry:
    try:
        recording = open_recording(listing.path, listing.options)
        digest = fingerprint(listing.path, listing.options)
    except (UserError, OSError) as error:
        cause = explain(error)
        row = "" if listing.place == str(listing.path) else f"{listing.place}: "
        raise UserError(row + cause) from None
    stream = recording.stream
    if listing.columns.get("simulated") in ("yes", "true", "1"):
        stream = replace(stream, simulated=True)
    return Entry(
        path=listing.path,
        options=listing.options,
        name=listing.name,
        place=listing.place,
        specimen=listing.specimen or listing.name,
        columns=listing.columns,
        stream=stream,
        samples=recording.samples,
        fingerprint=digest,
    )

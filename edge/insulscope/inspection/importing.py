"""Judges old recordings and saves them beside the probes' own inspections."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from insulscope.errors import UserError, complain, explain
from insulscope.inspection.batch import Request, inspect_files
from insulscope.inspection.provenance import Provenance, find_provenances
from insulscope.models import models_for
from insulscope.recordings import open_recording
from insulscope.recordings.fingerprint import fingerprint
from insulscope.store.building import build_inspection, build_reading, why_model_does_not_fit
from insulscope.store.store import Store
from insulscope.store.text import one_line, time_text
from insulscope.summary import FileSummary

_BLOCK_SAMPLES = 1 << 18


def save_files(arguments: Namespace, request: Request) -> Iterator[tuple[Path, FileSummary | str]]:
    """Yield what `inspect_files` does, and say on standard error how each file was saved."""
    names = ("asset", "date", "distance", "weather")
    given = {name: getattr(arguments, name) or "" for name in names}
    sources = find_provenances(
        arguments.paths, request.reading, given, arguments.manifest, arguments.save
    )
    outcomes = inspect_files(
        [(each.path, each.options, each.distance_m) for each in sources], request
    )
    with Store(arguments.save, create=True) as store:
        for source, (path, outcome) in zip(sources, outcomes, strict=True):
            try:
                if not isinstance(outcome, str):
                    said = _save(store, source, outcome, request, arguments.replace)
                    complain(one_line(f"{path}: {said}."))
            except (UserError, OSError) as error:
                outcome = f"{path} was not saved: {explain(error)}"
            yield path, outcome


def _save(
    store: Store, source: Provenance, summary: FileSummary, request: Request, overwrite: bool
) -> str:
    key = f"file-{fingerprint(source.path, source.options)[:32]}"
    if not overwrite and (saved := store.find(key)):
        return f"saved before, as {saved.asset.name} on {time_text(saved)}; --replace saves it anew"
    recording = open_recording(source.path, source.options)
    if summary["channel"] != recording.channel:
        recording = open_recording(source.path, replace(source.options, channel=summary["channel"]))
    models = models_for(recording.stream, request.models)
    for model in models:
        # Saving without the model could store "nothing detected" where it had a finding.
        if reason := why_model_does_not_fit(model, recording.stream, source.asset):
            raise UserError(
                f"{reason}. Describe the asset in a manifest's material, units and kv, "
                f"or leave out {model.name}."
            )
    record = build_inspection(
        key,
        source.asset,
        [build_reading(recording.stream, summary, source.device, models)],
        source.time,
        clock_trusted=source.is_time_trusted,
        distance_m=source.distance_m,
        weather=source.weather,
        settings={
            "mains_hz": request.mains_hz,
            "alarms": asdict(request.limits),
            **asdict(source.options),
        },
        file=source.path.name.encode(errors="replace").decode(),
    )
    store.save(record, [lambda: recording.blocks(_BLOCK_SAMPLES)], overwrite=overwrite)
    inferred = f" ({'; '.join(source.inferred)})" if source.inferred else ""
    return f"saved as {source.asset.name} on {time_text(record)}{inferred}"

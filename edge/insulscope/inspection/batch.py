"""Inspects files, on every core when there are enough of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from insulscope._util.progress import progress
from insulscope.errors import UserError, explain
from insulscope.models import DEMO, load_model, models_for
from insulscope.pipeline import Pipeline
from insulscope.recordings import ReadOptions, RecordingFile, open_recording
from insulscope.sensors import CurrentLimits
from insulscope.summary import FileSummary, summarise
from insulscope.summary.headline import headline_of
from insulscope.windows.windowing import batch_samples
from insulscope_handheld.headlines import KINDS

# Work is counted in bytes of sound. Opening a file and setting up costs about this many.
_FILE_COST_BYTES = 500_000
# Less work than this is over before the workers have started.
_PARALLEL_BYTES = 100_000_000
# Results are printed after each round of this much.
_ROUND_BYTES = 1_000_000_000
_ROUND_FILES_LEAST = 16


@dataclass(frozen=True)
class Request:
    """How to read and judge each file."""

    reading: ReadOptions
    # Paths, or `demo`.
    models: Sequence[str] = ()
    mains_hz: int | None = None
    limits: CurrentLimits = field(default_factory=CurrentLimits)
    distance_m: float | None = None


def inspect_file(path: Path, request: Request, *, show_progress: bool = False) -> FileSummary:
    """Return what one recording shows, or raise UserError.

    Where several channels may be the probe's, the most urgent result counts.
    """
    main = open_recording(path, request.reading)
    faint = [open_recording(path, replace(request.reading, channel=n)) for n in main.faint_channels]
    summaries = [_inspect_channel(each, request, show_progress) for each in (main, *faint)]
    return min(summaries, key=lambda summary: KINDS.index(summary["result"]))


def _inspect_channel(
    recording: RecordingFile, request: Request, show_progress: bool
) -> FileSummary:
    path, stream = recording.path, recording.stream
    try:
        models = [model.at(request.distance_m) for model in models_for(stream, request.models)]
        pipeline = Pipeline(stream, models, request.mains_hz, request.limits)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    blocks = recording.blocks(batch_samples(stream))
    shown = progress(blocks, path.name) if show_progress else blocks
    summary = summarise(pipeline, shown, request.mains_hz, is_cut_off=recording.is_cut_off)
    said = headline_of(
        summary["findings"], summary["status"], summary["simulated_signal"], summary["alarms"]
    )
    return FileSummary(
        result=said.kind,
        channel=recording.channel,
        channel_count=recording.channel_count,
        **summary,
    )


def inspect_files(
    sources: Sequence[tuple[Path, ReadOptions, float | None]], request: Request
) -> Iterator[tuple[Path, FileSummary | str]]:
    """Yield each file's summary, in order, or why it has none. Each has its own options."""
    paths = [path for path, _, _ in sources]
    jobs = [
        (path, replace(request, reading=reading, distance_m=distance_m))
        for path, reading, distance_m in sources
    ]
    if not paths:
        raise UserError("Found no recordings there. Name a file, or a folder that holds some.")
    for name in request.models:
        if name != DEMO:
            load_model(name)  # A bad model is refused once, not once a file.
    work_bytes = sum(_FILE_COST_BYTES + path.stat().st_size for path in paths if path.is_file())
    if len(paths) == 1 or work_bytes < _PARALLEL_BYTES:
        for path, own in progress(jobs, "files") if len(jobs) > 1 else jobs:
            yield path, _attempt(path, own, show_progress=True)
        return

    from joblib import Parallel, delayed

    size = max(_ROUND_FILES_LEAST, len(paths) * _ROUND_BYTES // work_bytes)
    rounds = [jobs[start : start + size] for start in range(0, len(paths), size)]
    # Where processes fork, this backend's workers start with our imports already done.
    with Parallel(n_jobs=-1, backend="multiprocessing") as parallel:
        for some in progress(rounds, "batches of files"):
            outcomes = parallel(delayed(_attempt)(*job) for job in some)
            yield from zip((path for path, _ in some), outcomes, strict=True)


def _attempt(path: Path, request: Request, *, show_progress: bool = False) -> FileSummary | str:
    try:
        return inspect_file(path, request, show_progress=show_progress)
    except (UserError, OSError) as error:
        return explain(error)

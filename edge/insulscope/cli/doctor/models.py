"""Checks the models, and that the processor can run them, on the signal that was just captured."""

import time
from collections.abc import Iterator

from insulscope.cli.doctor.diagnosis import Diagnosis, Grade
from insulscope.cli.doctor.inputs import ShortCapture
from insulscope.errors import UserError
from insulscope.models import Model
from insulscope.models.assignment import models_by_stream
from insulscope.pipeline import Pipeline
from insulscope.service import health
from insulscope.settings import Settings
from insulscope_handheld import protocol

# The rest is for the drivers, the store and the system.
_MOST_LOAD = 0.7
_LEAST_SPARE_CORES = 0.25
_ROUNDS = 3


def check_models(settings: Settings, captures: list[ShortCapture]) -> Iterator[Diagnosis]:
    """Yield the state of the models, then that of the processor."""
    pipelines: list[Pipeline] = []
    try:
        assigned = models_by_stream(settings.models, [capture.stream for capture in captures])
        for capture, models in zip(captures, assigned, strict=True):
            pipelines.append(Pipeline(capture.stream, models, settings.mains_hz))
            protocol.announce(
                [(protocol.SensorInfo(capture.stream.sensor, 1, 1), pipelines[-1].checks)]
            )
        yield _describe([model for models in assigned for model in models])
    except (UserError, ValueError) as error:
        yield Diagnosis("models", Grade.FAIL, str(error))
    pairs = zip(pipelines, captures, strict=False)
    yield _check_processor(sum(_load(*pair) for pair in pairs if not pair[1].problem))


def _describe(models: list[Model]) -> Diagnosis:
    if not models:
        return Diagnosis("models", Grade.OK, "None. The detectors need none.")
    listed = "; ".join(
        f"{model.name} ({', '.join(check.name for check in model.card.checks)})" for model in models
    )
    if any(model.card.simulated for model in models):
        caution = "One trained on the simulator says nothing about real insulators."
        return Diagnosis("models", Grade.NOTE, f"{listed}. {caution}")
    return Diagnosis("models", Grade.OK, f"{listed}.")


def _load(pipeline: Pipeline, capture: ShortCapture) -> float:
    """Return the share of real time that the pipeline takes under the present load."""
    windows, best_s = capture.windows, float("inf")
    for _ in range(_ROUNDS):
        start_s = time.perf_counter()
        for window in windows:
            pipeline.push(window)
        best_s = min(best_s, time.perf_counter() - start_s)
    return best_s * capture.stream.rate_hz / windows.size


def _check_processor(load: float) -> Diagnosis:
    spare = health.spare_cores()
    facts = f"Judging takes {load:.1%} of a core." if load else "No signal to time."
    facts += "" if spare is None else f" {spare:.1f} cores are spare."
    if load > _MOST_LOAD:
        return Diagnosis("CPU", Grade.FAIL, f"{facts} Use a smaller model, or stop other programs.")
    if spare is not None and spare < _LEAST_SPARE_CORES:
        return Diagnosis("CPU", Grade.NOTE, f"{facts} Stop other programs, or samples may be lost.")
    return Diagnosis("CPU", Grade.OK, facts)

"""Checks each part of a probe, and says how to fix what fails."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from insulscope.cli.doctor import computer, inputs
from insulscope.cli.doctor.diagnosis import Diagnosis
from insulscope.cli.doctor.handheld import check_handheld
from insulscope.cli.doctor.models import check_models
from insulscope.settings import Settings


def examine(settings: Settings) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each part. A failure does not stop the later checks."""
    # Open the devices together, as the service does: two can fail on one USB bus where either alone
    # works.
    with ThreadPoolExecutor() as threads:
        handheld = threads.submit(check_handheld, settings.handheld.port)
        captures = list(threads.map(inputs.capture_briefly, settings.inputs))
    for capture in captures:
        yield from inputs.check_input(capture)
    if settings.listening.enabled and settings.sound.source != "off":
        yield inputs.check_headphones(settings.listening, captures[0].stream)
    yield handheld.result()
    yield computer.check_disk(settings.data)
    yield computer.check_clock()
    yield computer.check_power()
    yield from check_models(settings, captures)

"""Checks each part of a probe, and says how to mend what fails."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from insulscope.cli.doctor import computer, inputs
from insulscope.cli.doctor.diagnosis import Diagnosis
from insulscope.cli.doctor.handheld import check_handheld
from insulscope.cli.doctor.judging import check_judging
from insulscope.settings import Settings


def examine(settings: Settings) -> Iterator[Diagnosis]:
    """Yield a finding for each part. No failure stops the checks after it."""
    # Together, as in the service: two devices can fail on one USB bus where either alone works.
    with ThreadPoolExecutor() as threads:
        handheld = threads.submit(check_handheld, settings.handheld.port)
        trials = list(threads.map(inputs.try_input, settings.inputs))
    for trial in trials:
        yield from inputs.check_input(trial)
    if settings.listening.enabled and settings.sound.source != "off":
        yield inputs.check_headphones(settings.listening, trials[0].stream)
    yield handheld.result()
    yield computer.check_disk(settings.data)
    yield computer.check_clock()
    yield computer.check_power()
    yield from check_judging(settings, trials)

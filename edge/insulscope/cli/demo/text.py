"""What the demo prints."""

import textwrap

from insulscope.cli.demo.crew import HAS_PSEUDO_TERMINAL
from insulscope.cli.demo.stops import DISTANCE_M, Stop
from insulscope_handheld import headlines, rows, vocabulary
from insulscope_handheld.app import Handheld
from insulscope_handheld.channel import Channel
from insulscope_handheld.console import WIDTH, lines_of

_PAGE = 88
_PLAIN = str.maketrans({"▼": "", "…": "...", "✔": "[v]"})


def introduction(assets: int) -> str:
    """Return the opening text, which says what is simulated and what is real."""
    cable = "a pseudo-terminal" if HAS_PSEUDO_TERMINAL else "memory (there is no pseudo-terminal)"
    return "insulscope demo: a SIMULATED patrol\n\n" + textwrap.fill(
        f"A crew visits {assets} insulator{'s' * (assets != 1)}, listens to most from "
        f"{DISTANCE_M} m with an ultrasonic microphone, and measures its leakage current. The "
        "signals are simulated, and so is the models' training. The rest is the real thing: the "
        f"Pi's service decides each window and sends it through {cable} to the handheld's "
        "firmware, which confirms the verdict and asks the Pi to save it. The models have never "
        "met these insulators, and where one errs, the line under the screen says so.",
        _PAGE,
    )


def stop_screen(stop: Stop, handheld: Handheld, found_s: float | None) -> str:
    """Return the simulated condition, the handheld's screen and each check's verdict."""
    plain = [
        (kind, text.translate(_PLAIN), note, numbers)
        for kind, text, note, numbers in handheld.rows
        if kind != rows.KEYS
    ]
    lines = [line for row in plain for line in lines_of(row)]
    screen = [
        part for line in lines for part in textwrap.wrap(line, WIDTH, subsequent_indent="    ")
    ]
    edge = "+" + "-" * (WIDTH + 2) + "+"
    shown = [edge, *(f"| {line:<{WIDTH}} |" for line in screen), edge]
    shown += [f"{each.info.sensor}: {_verdicts(each, stop)}" for each in handheld.link.channels]
    shown += [f"Discharge was confirmed after {found_s:.1f} s."] if found_s else []
    shown += [stop.remark] if stop.remark else []
    return f"\nSimulated: {stop.description}\n" + textwrap.indent("\n".join(shown), "  ")


def _verdicts(channel: Channel, stop: Stop) -> str:
    if channel.status != vocabulary.OK:
        return channel.status
    words = []
    for check, (name, verdict, _) in zip(channel.checks, channel.answers(), strict=True):
        is_wrong = verdict in check.labels and verdict != stop.truth.get(name, verdict)
        words.append(f"{name} {verdict}" + " (wrong)" * is_wrong)
    return ", ".join(words)


def stop_line(stop: Stop, handheld: Handheld) -> str:
    """Return one line with the asset, its verdict and its simulated condition."""
    state, headline = handheld.link.state, handheld.channel.headline()
    assert state
    place = f"{state.position}/{state.route_length}"
    simulated = stop.description.rstrip(".").lower()
    return f"{place} {state.asset}: {headline.title}  (simulated: {simulated})"


def conclusion(saved: int) -> str:
    """Return the count, and the caution that goes with every result."""
    return f"\nSaved {saved} simulated inspection{'s' * (saved != 1)}. {headlines.CAUTION}"

"""A recording's summary in words."""

from insulscope.detectors.checks import DISCHARGE
from insulscope.detectors.sound import LEAST_WINDOWS
from insulscope.dsp.hearing import NO_ULTRASOUND_ADVICE
from insulscope.sensors import SOUND_WINDOW_S, Sensor, Status
from insulscope.summary import FileSummary
from insulscope.summary.headline import headline_of
from insulscope.voting import Finding
from insulscope_handheld.headlines import INCONCLUSIVE
from insulscope_handheld.vocabulary import POOR_FLOOR_DBFS

_MEASUREMENT_WORDS = {
    "level_dbfs": "level {:.1f} dBFS",
    "discharge_dbfs": "discharge {:.1f} dBFS",
    "peak_ma": "peak {:.4g} mA",
    "rms_ma": "RMS {:.4g} mA",
    "thd_percent": "THD {:.1f}%",
    "harmonic_3_percent": "3rd {:.1f}%",
    "harmonic_5_percent": "5th {:.1f}%",
    "harmonic_7_percent": "7th {:.1f}%",
    "no_current_at_s": "no current from {:g} s",
}
_ADVICE = {
    Status.SILENT: "Check the probe, its cable, its gain and --channel.",
    Status.CLIPPED: "Record again with less gain or a wider range.",
    Status.NO_ULTRASOUND: NO_ULTRASOUND_ADVICE,
    Status.CUT_OFF: "It holds fewer samples than its header states. Copy it again.",
    Status.MISSING_SAMPLES: "The file has gaps, empty cells, non-numbers or marks such as -9999.",
    Status.NO_CURRENT: "Check the lead, --channel and --unit. A tiny current needs --noise-floor.",
    Status.UNDECLARED_DC: "On a DC line, give --dc. Otherwise the lead is open or the line dead.",
    Status.TOO_SHORT: "A verdict takes at least 0.4 s of sound or 2.5 s of leakage current.",
}


def describe(name: str, summary: FileSummary) -> str:
    """Return a few lines for a terminal."""
    said = headline_of(
        summary["findings"], summary["status"], summary["simulated_signal"], summary["alarms"]
    )
    mark = " [SIMULATED]" if summary["simulated"] else ""
    mains_hz = summary["mains_hz"]
    wording = _MEASUREMENT_WORDS
    if summary["measurements"].get("peak_at_least_ma"):
        wording = wording | {"peak_ma": "peak at least {:.4g} mA"}
    facts = [
        *([f"channel {summary['channel']}"] if summary["channel_count"] > 1 else []),
        f"{summary['sensor']}, {summary['seconds']:.4g} s at {summary['rate_hz']:,.7g} Hz",
        f"{mains_hz:g} Hz mains" if mains_hz else "no mains found",
        *(
            words.format(value)
            for key, words in wording.items()
            if (value := summary["measurements"].get(key)) is not None
        ),
    ]
    lines = [f"{name}: {said.title.upper()}{mark}" + (f" ({said.detail})" if said.detail else "")]
    lines.append(", ".join(facts))
    if summary["invalid_windows"]:
        causes = (f"{count} {cause}" for cause, count in summary["invalid_windows"].items())
        lines.append(f"windows not judged: {', '.join(causes)}")
    if summary["status"] is not Status.OK:
        lines.append(_ADVICE[summary["status"]])
    elif summary["sensor"] is not Sensor.LEAKAGE:
        lines += _search_lines(summary)
    findings = summary["findings"].items()
    lines += [f"{check}: {_answer(finding)}" for check, finding in findings if finding["votes"]]
    return "\n  ".join(lines)


def _search_lines(summary: FileSummary) -> list[str]:
    """Return how deep the search for discharge went, or that it had too little to go on."""
    floor_dbfs = summary["measurements"]["floor_dbfs"]
    if floor_dbfs is not None:
        is_poor = floor_dbfs > POOR_FLOOR_DBFS[summary["sensor"]]
        poor = " That is poor, because of the noise." * is_poor
        return [f"floor: broadband discharge of {floor_dbfs:.0f} dBFS would have been found.{poor}"]
    if summary["findings"][DISCHARGE.name]["verdict"] != INCONCLUSIVE:
        return []
    least_s = LEAST_WINDOWS * SOUND_WINDOW_S
    return [f"Ruling out discharge takes {least_s:g} s of unbroken sound, up to the end."]


def _answer(finding: Finding) -> str:
    votes = ", ".join(f"{label} {count}" for label, count in finding["votes"].items() if count)
    guess = "" if finding["likely"] == finding["verdict"] else f", likely {finding['likely']}"
    mark = " [simulated model]" if finding.get("simulated") else ""
    if why := finding.get("cannot_judge"):
        return f"cannot judge: {why}{mark}"
    note = f"; {finding['note']}" if "note" in finding else ""
    return f"{finding['verdict']}{guess} (votes: {votes}){mark}{note}"

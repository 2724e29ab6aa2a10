"""One headline from a sensor's verdicts, worded alike on the handheld and in reports."""

from insulscope_handheld.vocabulary import CURRENT, OK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    # A check's name, its verdict as a word, and its normal label if it has one.
    Answer = tuple[str, str, str | None]

FINDING = "finding"
INTERMITTENT = "intermittent"
ACTIVITY = "activity"
INVALID = "no valid measurement"
UNFAMILIAR = "unfamiliar"
INCONCLUSIVE = "inconclusive"
# A label of a target that has no normal label, so that it is neither good nor bad news.
CLASSIFIED = "classified"
NOTHING = "nothing detected"
# Most urgent first.
URGENT = (FINDING, INTERMITTENT, ACTIVITY, INVALID)
KINDS = URGENT + (UNFAMILIAR, INCONCLUSIVE, CLASSIFIED, NOTHING)

CAUTION = "Dry punctures are silent. No clearance to climb."
_DETECTORS = ("discharge", "arcing")


class Headline:
    """`kind` is one of KINDS, `title` a few words, and `detail` whatever else must be said."""

    def __init__(self, kind: str, title: str, detail: str = "") -> None:
        self.kind = kind
        self.title = title
        self.detail = detail


def condition(perforated: bool, contaminated: bool) -> str:
    """Return the ultrasound paper's condition for its two targets."""
    if perforated and contaminated:
        return "perforated and contaminated"
    return "perforated" if perforated else "contaminated" if contaminated else NOTHING


def has_say(check_is_simulated: bool, signal_is_simulated: bool) -> bool:
    """Tell whether a check counts towards the headline. A simulated model judges no real signal."""
    return signal_is_simulated or not check_is_simulated


def headline(
    answers: "Sequence[Answer]", status: str = OK, alarms: "Sequence[str]" = ()
) -> Headline:
    """Return the most urgent thing said. One check's normal label never cancels another's.

    `alarms` names the limits that `current` found passed. The first records have them alone.
    """
    said: dict[str, list[str]] = {kind: [] for kind in KINDS}
    # A model's finding names a cause, so it goes before the detector's.
    for detectors in (False, True):
        for name, verdict, normal in answers:
            if (name in _DETECTORS) == detectors:
                said[_kind(name, verdict, normal)].append(_phrase(name, verdict))
    findings = said[FINDING]
    if "perforated" in findings and "contaminated" in findings:
        findings.remove("perforated")
        findings.remove("contaminated")
        findings.insert(0, condition(True, True))
    over = [("RMS" if alarm == "rms" else alarm) + " over limit" for alarm in alarms]
    if CURRENT in findings:
        findings.remove(CURRENT)
        findings[:0] = over or ["current over limit"]
    else:
        findings += over
    if status != OK:
        said[INVALID].append(status)
        said[INCONCLUSIVE].clear()
    for kind in KINDS[:-1]:
        if said[kind]:
            return _worded(kind, said)
    return Headline(NOTHING, NOTHING, CAUTION) if answers else Headline(INCONCLUSIVE, INCONCLUSIVE)


def _kind(name: str, verdict: str, normal: str | None) -> str:
    if verdict == normal:
        return NOTHING
    if verdict in (UNFAMILIAR, INCONCLUSIVE):
        return verdict
    if name == "activity":
        return ACTIVITY
    if normal is None:
        return INCONCLUSIVE if verdict == INTERMITTENT else CLASSIFIED
    return INTERMITTENT if verdict == INTERMITTENT else FINDING


def _phrase(name: str, verdict: str) -> str:
    if verdict in ("present", "yes"):
        return name
    # `label` is the target of a dataset whose folders name the labels.
    return verdict if name == "label" else f"{name}: {verdict}"


def _worded(kind: str, said: dict[str, list[str]]) -> Headline:
    title = kind
    if kind in (FINDING, CLASSIFIED):
        title = said[kind].pop(0)
    elif kind == ACTIVITY:
        title = "activity: listen"
        said[kind] = ["not locked to the mains"]
    else:
        said[kind] = [phrase.replace(": " + kind, "") for phrase in said[kind] if phrase != kind]
        # A bare "perforated" under such a title would read as a finding.
        if said[kind] and kind in (UNFAMILIAR, INCONCLUSIVE):
            said[kind][0] = "cannot judge: " + said[kind][0]
    return Headline(kind, title, ", ".join([each for rest in KINDS[:-1] for each in said[rest]]))

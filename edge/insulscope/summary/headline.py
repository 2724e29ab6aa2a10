"""The headline of a set of findings, for a file's summary and a stored record alike."""

from collections.abc import Mapping, Sequence

from insulscope.voting import Finding
from insulscope_handheld.headlines import Headline, has_say, headline


def binding_findings(findings: Mapping[str, Finding], simulated_signal: bool) -> dict[str, Finding]:
    """Return the findings that count towards the headline."""
    return {
        name: finding
        for name, finding in findings.items()
        if has_say(finding.get("simulated", False), simulated_signal)
    }


def headline_of(
    findings: Mapping[str, Finding], status: str, simulated_signal: bool, alarms: Sequence[str] = ()
) -> Headline:
    """Return what the handheld would say of these findings."""
    binding = binding_findings(findings, simulated_signal).items()
    answers = [(name, finding["verdict"], finding["normal"]) for name, finding in binding]
    return headline(answers, status, alarms)

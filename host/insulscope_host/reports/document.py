"""A report's content, written once and shown both as text and as a page."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from insulscope.plots.pages import render

SIMULATED = "SIMULATED data or model. These figures say nothing about real insulators."
_TEXT_WIDTH = 100


@dataclass(frozen=True)
class ReportTable:
    """A table whose first `names` columns are text, and the rest numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    names: int = 1
    note: str = ""
    # A detail is folded away on the page, and left off the terminal.
    is_detail: bool = False

    def text(self) -> str:
        """Return the table with its columns lined up."""
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        sides = ["<"] * self.names + [">"] * (len(widths) - self.names)
        rows = (
            "  ".join(f"{c:{side}{w}}" for c, side, w in zip(line, sides, widths, strict=True))
            for line in lines
        )
        return "\n".join([self.title, *(f"  {row}".rstrip() for row in rows)])


@dataclass(frozen=True)
class Plot:
    """A plot that is drawn only if a page is written. `draw` returns a data URI."""

    caption: str
    draw: Callable[[], str]


@dataclass(frozen=True)
class Section:
    """Tables and plots under one heading."""

    title: str
    parts: Sequence[ReportTable | Plot]


@dataclass(frozen=True)
class Report:
    """A report: what was tested, the cautions, and the results."""

    title: str
    simulated: bool
    facts: dict[str, str]
    cautions: Sequence[str]
    sections: Sequence[Section]

    def text(self) -> str:
        """Return the main tables as text. The cautions come last, to stay visible in a terminal."""
        blocks = ["\n".join([self.title, *(f"  {k}: {v}" for k, v in self.facts.items())])]
        for section in self.sections:
            if tables := [
                p for p in section.parts if isinstance(p, ReportTable) and not p.is_detail
            ]:
                blocks += [f"== {section.title} ==", *(table.text() for table in tables)]
        notes = [SIMULATED] * self.simulated + [f"Caution: {each}" for each in self.cautions]
        wrapper = textwrap.TextWrapper(_TEXT_WIDTH, subsequent_indent="  ", break_on_hyphens=False)
        return "\n\n".join(filter(None, [*blocks, "\n".join(map(wrapper.fill, notes))]))

    def write(self, path: Path) -> None:
        """Write one HTML file that needs no other."""
        page = render(__package__, "report.html", title=self.title, report=self, banner=SIMULATED)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8", errors="replace")


def percent(share: float | None, interval: tuple[float, float] | None = None) -> str:
    """Return a share, and its interval if it has one."""
    if share is None:
        return "-"
    limits = f" ({100 * interval[0]:.0f}-{100 * interval[1]:.0f})" if interval else ""
    return f"{share:.1%}{limits}"


def number(value: float | None, form: str) -> str:
    """Return a number that may be missing."""
    return "-" if value is None else format(value, form)


def counted(count: int, noun: str) -> str:
    """Return such as `1 specimen` or `1,200 windows`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def dataset_fact(name: str, recordings: int, specimens: int) -> str:
    """Return the line that says what was tested."""
    return f"{name}: {counted(recordings, 'recording')} of {counted(specimens, 'specimen')}"

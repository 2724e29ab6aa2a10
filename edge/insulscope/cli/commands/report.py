"""Report on saved inspections: what to replace, wash or revisit, with the evidence.

Several probes' folders are merged, and an inspection that two of them hold counts once.
"""

import argparse
from collections import Counter
from pathlib import Path

from insulscope.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="*", type=Path, metavar="DIR", help="a data folder")
    parser.add_argument("--out", type=Path, metavar="FILE", help="a .html, .csv or .geojson file")
    parser.add_argument("--rules", type=Path, metavar="FILE", help="your own table of rules")
    parser.add_argument(
        "--print-rules", action="store_true", help="print the built-in table, to save and edit"
    )


def run(arguments: argparse.Namespace) -> int:
    from insulscope.report import write_report
    from insulscope.report.rules import DEFAULT_RULES

    if arguments.print_rules:
        print(DEFAULT_RULES.read_text("utf-8"), end="")
        return 0
    if not arguments.folders or not arguments.out:
        raise UserError("Name a data folder and a file: insulscope report DIR --out report.html")
    rules = arguments.rules or DEFAULT_RULES
    assessments, missed = write_report(arguments.folders, arguments.out, rules)
    counts = Counter(
        "SIMULATED " * each.record.simulated
        + (each.rule.action if each.needs_action else "with no action")
        for each in assessments
    )
    counts.update(each.state for each in missed)
    totals = ", ".join(f"{count} {what}" for what, count in counts.items())
    print(f"Wrote {arguments.out}: {totals or 'no inspections yet'}.")
    return 0

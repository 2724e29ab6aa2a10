"""Check each part of the probe, and say how to fix what fails.

Stop the service first, as it holds the devices. The exit status is 1 if any part fails.
"""

import argparse

from insulscope.cli.overrides import add_overrides, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_overrides(parser)


def run(arguments: argparse.Namespace) -> int:
    from insulscope.cli.doctor import examine
    from insulscope.cli.doctor.diagnosis import Grade

    failed = []
    for finding in examine(settings_from(arguments)):
        print(finding, flush=True)
        failed += [finding.part] * (finding.grade is Grade.FAIL)
    print(f"\nFix: {', '.join(failed)}." if failed else "\nNo part failed.")
    return int(bool(failed))

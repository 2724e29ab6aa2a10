"""Record what an insulator turned out to be, and export labelled clips for `train`.

With only DIR it lists the labelled visits, and with ASSET too, that asset's visits.
"""

import argparse
from pathlib import Path

from insulscope.cli import options
from insulscope.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a data folder")
    parser.add_argument("asset", nargs="?", metavar="ASSET")
    parser.add_argument(
        "labels",
        nargs="*",
        metavar="TARGET=LABEL",
        help="such as perforated=yes; `perforated=` takes that label back",
    )
    parser.add_argument(
        "--visit", default="", metavar="DATE_OR_NUMBER", help="which one, if there were several"
    )
    parser.add_argument(
        "--from",
        dest="table",
        type=Path,
        metavar="FILE",
        help="take labels from CSV or xlsx: asset, perhaps visit, and a column for each target",
    )
    export = parser.add_argument_group("export")
    export.add_argument("--export", type=Path, metavar="DATASET", help="write this new folder")
    export.add_argument(
        "--target", action="append", default=[], metavar="T", help="only this target (repeatable)"
    )
    options.add_sensor(parser, required=False)


def run(arguments: argparse.Namespace) -> int:
    from insulscope.store import Store
    from insulscope.store.archive import read_archive
    from insulscope.store.labels import check_labels, read_label_table, visit_line, visits_of
    from insulscope.store.text import one_line

    archive = read_archive([arguments.folder])
    given = read_label_table(archive, arguments.table) if arguments.table else []
    if arguments.labels:
        labels = dict(map(_target_and_label, arguments.labels))
        given.append(check_labels(archive, arguments.asset, arguments.visit, labels))
    if given:
        with Store(arguments.folder) as store, store.database.transaction():
            for visit, labels in given:
                store.set_labels({each.key: labels for each in visit.inspections})
        archive = read_archive([arguments.folder])
        lines = [visit_line(archive, visit) for visit, _ in given]
    elif arguments.asset:
        visits = enumerate(visits_of(archive, arguments.asset), 1)
        lines = [f"{number}  {visit_line(archive, visit)}" for number, visit in visits]
    elif arguments.export:
        lines = []
    else:
        every = (visit for history in archive.histories.values() for visit in history)
        lines = [visit_line(archive, visit) for visit in every if archive.labels_of(visit)]
        lines = lines or ["Nothing is labelled yet."]
    for line in lines:
        print(one_line(line))
    if arguments.export:
        from insulscope.store.dataset import export_dataset

        done = export_dataset(archive, arguments.export, arguments.sensor, arguments.target)
        kind = f"{'SIMULATED ' * done.simulated}{done.sensor}"
        print(f"Wrote {done.clips} {kind} clips to {arguments.export}, for:", *done.targets)
        for cause, count in done.left_out.items():
            print(f"Left out: {count} {cause}.")
    return 0


def _target_and_label(word: str) -> tuple[str, str]:
    target, sign, label = word.partition("=")
    if not sign:
        raise UserError(f"Write {word!r} as TARGET=LABEL, such as perforated=yes or label=good.")
    return target, label

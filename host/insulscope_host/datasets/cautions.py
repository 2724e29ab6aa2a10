"""Warns of flaws in a dataset's design: too few specimens, and confounded columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from insulscope.recordings.manifests import KNOWN_TARGETS
from insulscope_host.datasets.dataset import Dataset
from insulscope_host.datasets.names import DESIGN_COLUMNS, listing
from insulscope_host.datasets.splits import single_specimen_labels
from insulscope_host.datasets.targets import Target

NO_SPECIMENS = (
    "The dataset names no specimens, so each file counts as one. If several files come from one "
    "insulator, scores are too kind and intervals too narrow: add a manifest.csv with a specimen "
    "column."
)


def cautions(dataset: Dataset, targets: Sequence[Target]) -> list[str]:
    """Return a sentence for each reason to doubt that a score would hold on the next insulator."""
    found = [] if dataset.names_specimens else [NO_SPECIMENS]
    for target in targets:
        if lone := single_specimen_labels(dataset, target):
            found.append(
                f"Too few specimens: '{target.name}' has only one for {listing(lone)}. "
                "Nothing here can show that such a label is recognised on another insulator."
            )
        found += confounds(dataset, target)
    return found


def confounds(dataset: Dataset, target: Target) -> Iterator[str]:
    """Yield a sentence for each column that a model could learn in place of the target."""
    others = {
        column: dataset.values(column)
        for column in dataset.columns
        if column != target.name and column not in DESIGN_COLUMNS
    }
    others["sample rate"] = [f"{entry.stream.rate_hz:.3g} Hz" for entry in dataset.entries]
    labels = dataset.values(target.name)
    for column, values in others.items():
        labels_at: defaultdict[str, set[str]] = defaultdict(set)
        for value, label in zip(values, labels, strict=True):
            labels_at[value].add(label)
        # A column with a value for nearly every recording tells the labels apart trivially.
        if not 1 < len(labels_at) <= max(len(values) // 2, len(target.labels)):
            continue
        mixed = {label for found in labels_at.values() if len(found) > 1 for label in found}
        apart = sorted(set(labels) - mixed)
        risk = f"A model may learn '{column}' instead, and no score here can tell."
        if not mixed:
            yield f"'{target.name}' coincides with '{column}'. {risk}"
        elif apart:
            yield f"'{target.name}' coincides with '{column}' for {listing(apart)}. {risk}"
        elif len(labels_at) == 2 and column not in KNOWN_TARGETS:
            yield from (
                f"Wherever '{column}' is '{value}', '{target.name}' is '{min(found)}'. "
                "A model may take the one for the other."
                for value, found in labels_at.items()
                if value and len(found) == 1
            )

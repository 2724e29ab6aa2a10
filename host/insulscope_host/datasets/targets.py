"""Which columns a model should learn, with their labels and the one that is normal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from insulscope._util.arrays import Ints
from insulscope._util.spelling import misspelling_of
from insulscope.errors import UserError, complain
from insulscope.recordings.manifests import KNOWN_TARGETS
from insulscope_handheld.double_check import INCONCLUSIVE, INTERMITTENT, UNFAMILIAR, name_of
from insulscope_host.datasets import names
from insulscope_host.datasets.dataset import Dataset

_VERDICT_WORDS = {name_of(verdict, ()) for verdict in (UNFAMILIAR, INCONCLUSIVE, INTERMITTENT)}
# What people and programs write in a cell that they cannot fill.
_PLACEHOLDERS = ("?", "n/a", "#n/a", "nan", "null")


@dataclass(frozen=True)
class Target:
    """One column to learn. The normal label, if there is one, comes first."""

    name: str
    labels: tuple[str, ...]
    # The index of the label that means nothing detected.
    normal: int | None

    def truth(self, dataset: Dataset) -> Ints:
        """Return the index of each entry's label."""
        return np.array([self.labels.index(label) for label in dataset.values(self.name)], np.intp)


def choose_targets(
    dataset: Dataset, named: Sequence[str] = (), normals: Sequence[str] = ()
) -> tuple[Target, ...]:
    """Return the targets for --target and --normal TARGET=LABEL, or raise UserError."""
    columns = list(dict.fromkeys(map(dataset.column, named))) or _default_columns(dataset)
    chosen_normals = dict(_parse_normal(text, columns) for text in normals)
    return tuple(_target(dataset, column, chosen_normals.get(column)) for column in columns)


def labels_in(dataset: Dataset, column: str) -> list[str]:
    """Return the labels that a column holds, or raise UserError for an empty or misspelt one."""
    spellings: dict[str, str] = {}
    for entry in dataset.entries:
        if not (label := entry.value(column)):
            raise UserError(f"{entry.place}: '{column}' is empty. Label the row or remove it.")
        if label in _PLACEHOLDERS:
            raise UserError(
                f"{entry.place}: '{column}' is '{label}'. Fill it in or remove the row."
            )
        if (first := spellings.setdefault(names.without_punctuation(label), label)) != label:
            raise UserError(f"{entry.place}: is '{label}' the same as '{first}'? Spell it one way.")
    return sorted(set(dataset.values(column)))


def _default_columns(dataset: Dataset) -> list[str]:
    candidates = [column for column in dataset.columns if not names.is_grouping(column)]
    if known := [column for column in candidates if column in KNOWN_TARGETS]:
        _refuse_misspelt_target(dataset, candidates)
        varied = [column for column in known if len(set(dataset.values(column))) > 1] or known
        for column in known:
            if column not in varied:
                complain(f"'{column}' has a single class, so it is left out.")
        return varied
    if len(candidates or dataset.columns) == 1:
        return candidates or list(dataset.columns)
    if with_normal := [name for name in candidates if _default_normal(dataset.values(name))]:
        return with_normal
    raise UserError(
        f"{dataset.folder}: cannot tell which column holds the labels: "
        f"{names.listing(dataset.columns)}. Name it with --target."
    )


def _refuse_misspelt_target(dataset: Dataset, candidates: list[str]) -> None:
    absent = [name for name in KNOWN_TARGETS if name not in candidates]
    for column in candidates:
        if meant := misspelling_of(column, absent):
            raise UserError(
                f"{dataset.folder}: is the column '{column}' meant to be '{meant}'? "
                "Rename it, or name each target with --target."
            )


def _parse_normal(text: str, columns: list[str]) -> tuple[str, str]:
    column, _, label = map(names.plain, text.rpartition("="))
    if not column and len(columns) == 1:
        column = columns[0]
    if column not in columns:
        raise UserError(
            f"--normal {text}: write TARGET=LABEL, for one of the targets. "
            + names.suggestion(column, columns)
        )
    return column, label


def _default_normal(labels: Sequence[str]) -> str | None:
    spellings = {names.without_punctuation(label): label for label in labels}
    return next(
        filter(
            None, (spellings.get(names.without_punctuation(word)) for word in names.NORMAL_LABELS)
        ),
        None,
    )


def _target(dataset: Dataset, column: str, normal: str | None) -> Target:
    labels = labels_in(dataset, column)
    if len(labels) < 2:
        raise UserError(
            f"{dataset.folder}: '{column}' has a single class, '{labels[0]}'. "
            "Add recordings of another class, or choose another column with --target."
        )
    if taken := sorted(_VERDICT_WORDS.intersection(labels), key=str):
        raise UserError(
            f"{dataset.folder}: '{column}' has the label '{taken[0]}', which is also a verdict. "
            "Rename it."
        )
    if normal is not None and normal not in labels:
        raise UserError(
            f"--normal: '{column}' has no label '{normal}'. {names.suggestion(normal, labels)}"
        )
    normal = normal or _default_normal(labels)
    labels.sort(key=lambda label: label != normal)
    return Target(column, tuple(labels), None if normal is None else 0)

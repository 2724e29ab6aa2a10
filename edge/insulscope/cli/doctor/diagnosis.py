"""The result of one of the doctor's checks."""

from dataclasses import dataclass
from enum import StrEnum


class Grade(StrEnum):
    """A check's severity. Only FAIL stops the probe from working."""

    OK = "ok"
    NOTE = "note"
    FAIL = "FAIL"


@dataclass(frozen=True)
class Diagnosis:
    """One part's state, with what to do unless it is OK."""

    part: str
    grade: Grade
    text: str

    def __str__(self) -> str:
        return f"{self.grade:5} {self.part:11} {self.text}"

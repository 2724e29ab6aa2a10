"""The table that gives each result an action and a rank: the first rule that fits wins."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from insulscope.errors import UserError
from insulscope.tables import parse_number, read_rows
from insulscope_handheld.headlines import CAUTION, KINDS, NOTHING

DEFAULT_RULES = Path(__file__).with_name("rules.csv")
NO_ACTION = "none"
_STATES = (*KINDS, "other source", "over limit", "repeated", "earlier finding")
_WORDS = ("found", "weather", "material")
_NUMBERS = ("rise_db", "above_structure_db", "level_dbfs", "peak_ma", "rms_ma", "thd_percent", "kv")
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


@dataclass(frozen=True)
class RuleInputs:
    """What rules can ask about one reading."""

    states: set[str]
    words: dict[str, set[str]]
    numbers: dict[str, float | None]


@dataclass(frozen=True)
class Rule:
    """One row. `rank` counts from 1."""

    rank: int
    when: str
    action: str
    why: str
    conditions: tuple[Callable[[RuleInputs], bool], ...] = ()

    def fits(self, facts: RuleInputs) -> bool:
        """Tell whether every one of its conditions holds."""
        return all(test(facts) for test in self.conditions)


def read_rules(path: Path) -> list[Rule]:
    """Return the table's rules and two default ones, so that no result is left without one."""
    rules: list[Rule] = []
    for row in read_rows(path, dict.fromkeys(("when", "action", "why"), ()), ("when", "action")):
        where, when = f"{path}, row {row.line}", " ".join(row.cells["when"].lower().split())
        if not (action := row.cells["action"].lower()):
            raise UserError(f"{where}: 'action' is empty. Name one, or write {NO_ACTION}.")
        conditions = tuple(_parse_condition(part.strip(), where) for part in when.split("&"))
        rules.append(Rule(len(rules) + 1, when, action, row.cells["why"], conditions))
    return [
        *rules,
        Rule(len(rules) + 1, NOTHING, NO_ACTION, CAUTION, (_parse_condition(NOTHING, ""),)),
        Rule(len(rules) + 2, "anything else", "review", "No other rule covers this result."),
    ]


def _parse_condition(condition: str, where: str) -> Callable[[RuleInputs], bool]:
    if condition.startswith("not "):
        opposite = _parse_condition(condition.removeprefix("not "), where)
        return lambda facts: not opposite(facts)
    if condition in _STATES:
        return lambda facts: condition in facts.states
    parts = re.fullmatch(r"(\w+) ?([<>]=?|=) ?(.+)", condition)
    name, sign, value = parts.groups() if parts else ("", "", "")
    if name in _WORDS and sign == "=":
        wanted = set(value.split(" or "))
        return lambda facts: not wanted.isdisjoint(facts.words[name])
    if name in _NUMBERS and sign in _COMPARISONS:
        return partial(_compare, name, sign, parse_number(value, where))
    raise UserError(
        f"{where}: {condition!r} is no condition. Use one of {', '.join(_STATES)}; or "
        f"{', '.join(_WORDS)} with =; or {', '.join(_NUMBERS)} with < or >. Join them with &."
    )


def _compare(name: str, sign: str, limit: float, facts: RuleInputs) -> bool:
    value = facts.numbers.get(name)
    return value is not None and _COMPARISONS[sign](value, limit)

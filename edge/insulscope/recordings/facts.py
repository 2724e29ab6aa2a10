"""The rate and unit that a file states beside its samples."""

import re
from collections.abc import Iterable

from insulscope.recordings.names import SECONDS, known_unit, unit_of, words
from insulscope.recordings.timing import simplest
from insulscope.sensors import same_rate
from insulscope.tables.numbers import to_number

Facts = Iterable[tuple[str, str]]

_RATE_KEY = re.compile(
    r"(sampl(e|ing)|scan)(rate|freq(uency)?)|s?rate|fs|fsamp(le)?|sr|abtast(rate|frequenz)"
)
_INTERVAL_KEY = re.compile(
    r"(sampl(e|ing)|time|t|x|wf|horizontal)(interval|period|inc(r|rement)?|step)|interval|increment"
    r"|delta[xt]|dt|sampletime|signalresolution|hresolution|abtastintervall"
)
_UNIT_KEY = re.compile(r"(vertical|v|y|ni|data|signal)?units?(label|string|description)?|einheit")
_TIME_UNIT_KEY = re.compile(r"(horizontal|h|x|time) ?units?( label)?")
_FACTOR_KEY = re.compile(
    r"(vertical |y )?(scale|scaling|calibration|conversion)( factor)?|gain|lsb|y ?(inc\w*|mult)"
)
_KEY_UNIT = re.compile(
    r"(.+?)(?:[ _]*[(\[](.*)[)\]]|(?:[ _]in)?(?:[ _/]|(?=hz))([km]?hz|[mun]?s))?",
    re.IGNORECASE | re.DOTALL,
)
_QUANTITY = re.compile(r"([-+]?\d[\d.,' ]*(?:[eE][-+]?\d+)?)\s*(\S*)")
_PER_SECOND = re.compile(r"([kmg]?)(hz|sps|(s|sa|samples?)/s(ec)?)?")
_MULTIPLES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}


def stated_rate_hz(facts: Facts, decimal_mark: str = ".") -> float | None:
    """Return the sample rate that the facts agree on, if there is one."""
    rates_hz = [rate for key, value in facts if (rate := _rate_hz(key, value, decimal_mark))]
    if rates_hz and all(same_rate(rate_hz, rates_hz[0]) for rate_hz in rates_hz):
        return rates_hz[0]
    return None


def stated_unit(facts: Facts) -> str | None:
    """Return the unit that the facts agree on, if there is one."""
    units = {unit_of(value) for key, value in facts if is_unit_key(key)} - {None}
    return units.pop() if len(units) == 1 else None


def stated_time_unit(facts: Facts) -> str | None:
    """Return the unit of the time axis, if a fact gives it."""
    units = (known_unit(value) for key, value in facts if is_time_unit_key(key))
    return next((unit for unit in units if unit in SECONDS), None)


def stated_factor(facts: Facts) -> str | None:
    """Return, as text, a fact that may be what a count is worth."""
    factors = (
        f"{key.strip(' :=')} {value}"
        for key, value in facts
        if _FACTOR_KEY.fullmatch(words(key)) and to_number(value, ".,") not in (None, 0, 1)
    )
    return next(factors, None)


def is_time_unit_key(key: str) -> bool:
    """Tell whether the key introduces the unit of the time axis."""
    return bool(_TIME_UNIT_KEY.fullmatch(words(key)))


def is_unit_key(key: str) -> bool:
    """Tell whether the key introduces the samples' unit."""
    return bool(_UNIT_KEY.fullmatch(words(key).replace(" ", "")))


def _rate_hz(key: str, value: str, decimal_mark: str) -> float | None:
    parts = _KEY_UNIT.fullmatch(key[:100].strip(" =:"))
    quantity = _QUANTITY.fullmatch(value[:100].strip())
    if not parts or not quantity:
        return None
    name, unit = words(parts[1]).replace(" ", ""), quantity[2] or parts[2] or parts[3] or ""
    number = to_number(quantity[1], decimal_mark)
    if not number or not 1e-30 < number < 1e30:
        return None
    if _RATE_KEY.fullmatch(name) and (per_second := _PER_SECOND.fullmatch(unit.lower())):
        return number * _MULTIPLES[per_second[1]]
    if _INTERVAL_KEY.fullmatch(name) and (seconds := SECONDS.get(known_unit(unit or "s") or "")):
        return _reciprocal(number * seconds)
    return None


def _reciprocal(interval_s: float) -> float:
    """Return the rate, allowing for a rounded interval: LabVIEW writes 3 kHz as 0.000333."""
    digits = f"{interval_s:.6e}".partition("e")[0].replace(".", "").rstrip("0")
    rate_hz = simplest(1 / interval_s, 0.5 / int(digits))
    is_much_simpler = float(f"{rate_hz:.{max(len(digits) - 2, 1)}g}") == rate_hz
    return rate_hz if len(digits) > 2 and is_much_simpler else simplest(1 / interval_s, 1e-9)

"""What the names and units of columns mean."""

import re
import unicodedata

MILLIAMPERES = {"A": 1e3, "mA": 1.0, "uA": 1e-3, "nA": 1e-6}
VOLTS = {"kV": 1e3, "V": 1.0, "mV": 1e-3, "uV": 1e-6}
SECONDS = {"h": 3600.0, "min": 60.0, "s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "ps": 1e-12}

_PREFIXES = {"kilo": "k", "milli": "m", "micro": "u", "nano": "n"}
_SPELLINGS = {
    "a": "amp(ere)?s?",
    "v": "volts?",
    "s": "sec(ond[eo]?|undo)?s?|sek(unden?)?|segundos?",
    "min": "min(ute)?s",
    "h": "hours?",
}
_LETTERS = str.maketrans("μèавкмнс", "ueavkmns")
_SYMBOLS = {symbol.lower(): symbol for symbol in MILLIAMPERES | VOLTS | SECONDS}
_BRACKETED = re.compile(r"[(\[{<]([^()\[\]]*)[)\]}>]")
# MATLAB and R turn the brackets of `current (mA)` into underscores or dots.
_SUFFIXED = re.compile(
    r"(.*?)( in |[ _/,.:-]+|(?<=[a-z])(?=[A-Z][a-z]+|[mu]A$))"
    r"((?i:(?:kilo|milli|micro|nano|pico)[ _-]?)?[^\W\d_]+)[_.]?"
)
_CURRENT = re.compile(
    r"current|leak|strom|courant|corr?i?ente|\bprad|stroom|\b(i|lc|il|ток)\d*\b|电流"
)
_TIME = re.compile(
    r"((elapsed|rel(ative)?|abs(olute)?|sample|date( and)?|unix|utc|local|test) ?)?"
    r"(t|time( ?stamps?)?|times|zeit(stempel)?|uhrzeit|temps|tiempo|tempo|tijd|tid|czas|cas|время"
    r"|时间|elapsed|epoch|date|datum|tout|x( ?(axis|values?))?)"
    r"( ?(\d+|utc|axis|vec(tor)?|elapsed))?"
)
_COUNTER = re.compile(
    r"|(sample|scan|row|record|point)s?( ?(no|nr|number|index|id))?|index|idx|id|n|no|nr|number"
    r"|seq(uence)?|count(er)?|unnamed \d+"
)


def words(text: str) -> str:
    """Return the text in lower case, with no accents, and single spaces for all punctuation."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", plain.casefold()))


def known_unit(text: str) -> str | None:
    """Return the symbol of a unit of current, voltage or time, however it is spelled."""
    spelling = unicodedata.normalize("NFKC", text).strip("()[] ").casefold()
    spelling = spelling.replace("мк", "u").translate(_LETTERS).removeprefix("in ")
    for prefix, letter in _PREFIXES.items():
        spelling = re.sub(f"^{prefix}[ _-]?", letter, spelling)
    spelling = re.sub(r"^([kmun]) ", r"\1", spelling)
    for symbol, pattern in _SPELLINGS.items():
        spelling = re.sub(f"({pattern})$", symbol, spelling)
    return _SYMBOLS.get(spelling)


def unit_of(text: str) -> str | None:
    """Return the symbol of a known unit, and any other as it stands."""
    return known_unit(text) or text.strip("()[] ") or None


def name_and_unit(heading: str) -> tuple[str | None, str | None]:
    """Split headings such as `current (mA)`, `I/uA`, `time_ms` and `Strom in A`."""
    heading = " ".join(unicodedata.normalize("NFKC", heading[:200]).split())
    for bracketed in reversed(list(_BRACKETED.finditer(heading))):
        if unit := known_unit(re.sub(r" (AC|DC)$", "", bracketed[1])):
            before, after = heading[: bracketed.start()], heading[bracketed.end() :]
            return f"{before.strip(' _')} {after.strip()}".strip() or None, unit
    # Alone, `A` and `B` are an oscilloscope's inputs.
    if len(heading) > 1 and (unit := known_unit(heading)):
        return heading, unit
    if (suffixed := _SUFFIXED.fullmatch(heading)) and (unit := known_unit(suffixed[3])):
        name, joint, suffix = suffixed.groups()
        # A lone letter often names a phase or an input, as in `Channel A` and `Current A`.
        is_unit = (
            len(suffix) > 1
            or joint.strip() in ("/", "in", ",")
            or unit == "V"
            or (unit in SECONDS and is_time(name))
            or (unit == "A" and joint == "_" and is_current(name.rpartition("_")[2]))
        )
        if is_unit:
            return name, unit
    return heading or None, None


def agreed_unit(named: str | None, stated: str | None) -> str | None:
    """Return the unit in a channel's name or the one stated for it, and both if they differ."""
    if named and stated and named != stated and known_unit(stated):
        return f"{named} or {stated}"
    return named or stated


def is_current(name: str | None) -> bool:
    """Tell whether the name says that the column is a current."""
    return bool(_CURRENT.search(words(name or "")))


def is_time(name: str | None) -> bool:
    """Tell whether the name is one that time columns have."""
    return bool(_TIME.fullmatch(words((name or "").partition("(")[0])))


def is_counter(name: str | None) -> bool:
    """Tell whether the name, or the lack of one, suits a column that numbers the rows."""
    return bool(_COUNTER.fullmatch(words(name or "")))

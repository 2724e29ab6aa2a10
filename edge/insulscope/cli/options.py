"""Command-line options that several subcommands share."""

import argparse
import math

from insulscope.sensors import DEFAULT_LIMIT_MA, NOMINAL_MAINS_HZ, CurrentLimits, Sensor


def positive_number(text: str) -> float:
    """Parse a finite number above zero."""
    value = float(text)
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a number above zero")
    return value


def positive_integer(text: str) -> int:
    """Parse a whole number above zero."""
    positive_number(text)
    return int(text)


def add_sensor(parser: argparse.ArgumentParser, *, required: bool) -> None:
    """Add --sensor."""
    parser.add_argument(
        "--sensor",
        type=Sensor,
        choices=list(Sensor),
        required=required,
        help="the probe; heterodyne is the audible output of an ultrasound gun",
    )


def add_seed(parser: argparse.ArgumentParser) -> None:
    """Add --seed."""

    def seed(text: str) -> int:
        if not 0 <= int(text) < 2**31:
            raise argparse.ArgumentTypeError(f"{text} is not from 0 to {2**31 - 1}")
        return int(text)

    parser.add_argument("--seed", type=seed, default=0, help="the same seed gives the same result")


def add_mains(parser: argparse.ArgumentParser) -> None:
    """Add --mains."""
    parser.add_argument(
        "--mains", type=int, choices=NOMINAL_MAINS_HZ, help="the mains frequency (default: find it)"
    )


def add_reading(parser: argparse.ArgumentParser) -> None:
    """Add the options that supply what a recording does not state."""
    group = parser.add_argument_group("what the file does not say")
    group.add_argument("--rate", type=positive_number, metavar="HZ", help="the true sample rate")
    group.add_argument(
        "--channel",
        metavar="NAME_OR_NUMBER",
        help="the channel to read; numbers start at 1 and skip time columns",
    )
    group.add_argument("--unit", choices=("A", "mA", "uA"), help="the unit of a leakage current")
    group.add_argument(
        "--scale",
        type=positive_number,
        metavar="FACTOR",
        help="multiply the samples by this, such as 1/ohms for volts across a shunt with --unit A",
    )
    group.add_argument(
        "--dc", action="store_const", const=True, help="the leakage current is that of a DC line"
    )
    group.add_argument(
        "--noise-floor",
        type=positive_number,
        metavar="MA",
        help="the RMS that the leakage input shows with the line dead, in milliamperes",
    )


def add_limits(parser: argparse.ArgumentParser) -> None:
    """Add the options that `limits_from` reads."""
    group = parser.add_argument_group("the site's limits for leakage current")
    group.add_argument(
        "--limit",
        type=positive_number,
        default=DEFAULT_LIMIT_MA,
        metavar="MA",
        help="the highest peak, in milliamperes (default: %(default)g, which is our own choice)",
    )
    group.add_argument(
        "--rms-limit",
        type=positive_number,
        metavar="MA",
        help="the highest RMS over 2 s, in milliamperes (default: none)",
    )


def limits_from(arguments: argparse.Namespace) -> CurrentLimits:
    """Return the limits that the options give."""
    return CurrentLimits(arguments.limit, arguments.rms_limit)

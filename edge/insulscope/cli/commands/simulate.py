"""Write a simulated dataset, with its manifest.

The field design gives every case or class its own specimens, sites and noise. For a test set that
training never saw, choose another --seed.
"""

import argparse
from pathlib import Path

from insulscope.cli.options import add_seed, add_sensor, positive_integer, positive_number
from insulscope.errors import UserError
from insulscope.sensors import NOMINAL_MAINS_HZ


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options."""
    add_sensor(parser, required=True)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a new or empty folder"
    )
    add_seed(parser)
    parser.add_argument(
        "--design",
        choices=("field", "paper"),
        default="field",
        help="many specimens briefly (the default), or the paper's whole experiment",
    )
    group = parser.add_argument_group("changes to the design")
    group.add_argument(
        "--specimens",
        type=positive_integer,
        metavar="N",
        help="specimens of each case or class; with --design paper, repeats on new insulators",
    )
    group.add_argument("--seconds", type=positive_number, help="the length of each recording")
    group.add_argument("--rate", type=positive_number, metavar="HZ", help="the sample rate")
    group.add_argument(
        "--mains", type=int, choices=NOMINAL_MAINS_HZ, help="one mains frequency for all"
    )
    group.add_argument(
        "--distance",
        type=positive_number,
        nargs="+",
        metavar="M",
        help="metres from the microphone: one value, or the two ends of a range (default: 0.4 3)",
    )
    group.add_argument(
        "--background",
        type=float,
        nargs="+",
        metavar="DB",
        help="noise in dB above a quiet site's: one value, or a range (default: -5 10)",
    )


def _range(option: str, values: list[float] | None) -> tuple[float, float] | None:
    if values and len(values) > 2:
        raise UserError(f"{option} takes one value, or the two ends of a range.")
    return (values[0], values[-1]) if values else None


def run(arguments: argparse.Namespace) -> int:
    """Write the dataset and say what it holds."""
    from insulscope.simulator import design, write_dataset

    recordings = design(
        arguments.sensor,
        paper=arguments.design == "paper",
        seed=arguments.seed,
        specimens=arguments.specimens,
        seconds=arguments.seconds,
        rate_hz=arguments.rate,
        mains_hz=arguments.mains,
        distance_m=_range("--distance", arguments.distance),
        background_db=_range("--background", arguments.background),
    )
    rows = write_dataset(arguments.out, recordings)
    specimens = len({row["specimen"] for row in rows})
    seconds = sum(recording.seconds for recording in recordings)
    print(
        f"Wrote {len(rows)} simulated {arguments.sensor} files to {arguments.out}: "
        f"{specimens} specimens, {seconds:,.1f} s in all."
    )
    return 0

"""Install or update probes and their handhelds.

With --pi it deploys over ssh, and updates the handheld that is plugged into that Pi. Without, it
updates a handheld on this computer. A Pi keeps its settings and models unless new ones are given.
"""

import argparse
from pathlib import Path

from insulscope_host.commands.probe_options import add_probes, path, words


def _models(text: str) -> list[Path]:
    return [path(name) for name in ([text] if path(text).exists() and text else words(text))]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_probes(parser)
    parser.add_argument(
        "--models",
        "--model",
        action="extend",
        type=_models,
        default=[],
        metavar="FILES",
        help=".tflite files or folders, which replace the Pi's models; `none` removes them",
    )
    parser.add_argument("--config", type=path, metavar="FILE", help="the site's settings")
    parser.add_argument("--route", type=path, metavar="FILE", help="the day's work list")
    parser.add_argument("--port", help="the serial port of a handheld on this computer")
    parser.add_argument(
        "--uf2", type=path, metavar="FILE", help="MicroPython, for a Pico that is in boot mode"
    )


def run(arguments: argparse.Namespace) -> int:
    from insulscope_host.deploy.flashing import flash

    return flash(arguments)

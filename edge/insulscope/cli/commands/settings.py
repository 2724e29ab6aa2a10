"""Print the commented default settings, or check a settings file.

Start a file with `insulscope settings > site.toml`. Given a file, it prints every value in force.
"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="the file to check")


def run(arguments: argparse.Namespace) -> int:
    from insulscope.settings import default_text, load_settings

    if arguments.file is None:
        print(default_text(), end="")
        return 0
    for name, entry in asdict(load_settings(arguments.file)).items():
        table = entry if isinstance(entry, dict) else {"": entry}
        for key, value in table.items():
            if value is not None:
                shown = json.dumps(value, default=str)
                print(f"{name}{'.' * bool(key)}{key} = {shown}")
    return 0

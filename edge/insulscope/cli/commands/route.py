"""Load the day's work list, or show the one that is loaded.

The list is CSV or xlsx, with a column `asset` and any of structure, phase, latitude, longitude,
material, units, kv and notes. It can be loaded while the service runs.
"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE")
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="the data folder (default: $INSULSCOPE_DATA, or insulscope-data in your home folder)",
    )
    parser.add_argument(
        "--restart", action="store_true", help="start afresh even if this same route is loaded"
    )


def run(arguments: argparse.Namespace) -> int:
    from insulscope.settings import default_folder
    from insulscope.store import Store
    from insulscope.store.routes import read_route
    from insulscope.store.text import route_text

    assets = read_route(arguments.file) if arguments.file else []
    with Store(arguments.data or default_folder(), create=bool(assets)) as store:
        if not assets:
            print(route_text(store))
        elif store.patrol.load(arguments.file.name, assets, restart=arguments.restart):
            print(f"Loaded {len(assets)} asset{'s' * (len(assets) > 1)} into {store.folder}.")
        else:
            print("This route is loaded already, and keeps its place. --restart starts it afresh.")
    return 0

"""Run a short simulated patrol through the whole chain. It needs no hardware."""

import argparse
import tempfile
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--route", type=Path, metavar="FILE", help="inspect every asset of this work list instead"
    )
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="save here (default: a new temporary folder)"
    )


def run(arguments: argparse.Namespace) -> int:
    from insulscope.cli.demo import stops, text
    from insulscope.cli.demo.patrol import load_route, patrol
    from insulscope.store.routes import read_route

    route: Path | None = arguments.route
    assets = read_route(route) if route else stops.tour_assets()
    truths = [stops.stop_for(asset) for asset in assets] if route else stops.TOUR
    folder = arguments.data or Path(tempfile.mkdtemp(prefix="insulscope-demo-"))
    load_route(folder, route.name if route else "demo", assets)

    print(text.introduction(len(assets)), end="\n\n" if route else "\n")
    visits = patrol(folder, assets, truths, quick=bool(route))
    for (handheld, found_s), stop in zip(visits, truths, strict=True):
        words = (
            text.stop_line(stop, handheld) if route else text.stop_screen(stop, handheld, found_s)
        )
        print(words, flush=True)
    print(text.conclusion(len(assets)))
    if route:
        print(f'For their report, run: insulscope report "{folder}" --out report.html')
        return 0

    from insulscope.report import write_report

    page = folder.absolute() / "demo-report.html"
    write_report([folder], page)
    print(f"Open their report in a browser: {page}")
    return 0

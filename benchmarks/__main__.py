"""Run every benchmark, or those named, and print the figures as Markdown tables."""

import argparse
import importlib
import os
import pkgutil

import benchmarks

SUPPORT_MODULES = {"__main__", "measure"}


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    found = {
        module.name for module in pkgutil.iter_modules(benchmarks.__path__) if not module.ispkg
    }
    topics = sorted(found - SUPPORT_MODULES)
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(topics))
    for topic in parser.parse_args().topics or topics:
        if topic not in topics:
            parser.error(f"there is no benchmark {topic!r}; choose from {', '.join(topics)}")
        print(f"\n## {topic}\n\n| What | Ours | Baseline | Target | |\n|---|---|---|---|---|")
        for row in importlib.import_module(f"benchmarks.{topic}").figures():
            outcome = "" if row.met is None else "met" if row.met else "MISSED"
            cells = (row.what, row.ours, row.baseline, row.target, outcome)
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

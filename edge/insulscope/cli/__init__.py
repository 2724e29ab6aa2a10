"""The `insulscope` command: finds the subcommand, loads only that, and reports its errors."""

import argparse
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence

from insulscope import __version__
from insulscope.cli import commands
from insulscope.errors import UserError, complain, explain

EXTRA_OF_LIBRARY = {
    **dict.fromkeys(("keras", "sklearn", "tensorflow"), "host"),
    **dict.fromkeys(("mpremote", "mpy_cross", "platformdirs", "tomlkit", "uv"), "flash"),
}


def _command_modules(wanted: str | None) -> dict[str, str]:
    """Return the wanted subcommand's module, or every one if there is no such subcommand."""
    modules = {
        found.name: f"{commands.__name__}.{found.name}"
        for found in pkgutil.iter_modules(commands.__path__)
    }
    if wanted not in modules:
        # Reading the entry points takes longer than inspecting a short file.
        from importlib.metadata import entry_points

        modules |= {entry.name: entry.value for entry in entry_points(group="insulscope.commands")}
    return {wanted: modules[wanted]} if wanted in modules else modules


def _parser(wanted: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="insulscope",
        description="Find bad power-line insulators from their ultrasound or leakage current.",
    )
    parser.add_argument("--version", action="version", version=f"insulscope {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module_name in _command_modules(wanted).items():
        module = importlib.import_module(module_name)
        summary = (module.__doc__ or "").partition("\n")[0]
        subparser = subparsers.add_parser(name, help=summary, description=module.__doc__)
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    # Our matrices are small, so BLAS threads only spin; batches use the cores through joblib.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name in a script that the console's code page lacks must not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = _parser(words[0]).parse_args(words)
    try:
        return int(arguments.run(arguments))
    except BrokenPipeError:
        # The reader has gone, as after `| head`. Keep Python's last flush from complaining too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (UserError, OSError) as error:
        complain(explain(error))
    except ModuleNotFoundError as error:
        if not (extra := EXTRA_OF_LIBRARY.get(error.name or "")):
            raise
        complain(f"{words[0]} needs {error.name}. In the checkout, run: pip install '.[{extra}]'")
    except KeyboardInterrupt:
        return 130
    return 1

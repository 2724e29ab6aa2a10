"""Options that `flash`, `rollback` and `pull` share."""

import argparse
import shlex
from pathlib import Path


def words(text: str) -> list[str]:
    """Split at spaces outside quotes. A backslash is itself, as in a Windows path."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        return list(lexer)
    except ValueError:
        fix = "Put double quotes round a name that has an apostrophe."
        raise argparse.ArgumentTypeError(f"a quote is not closed in {text}. {fix}") from None


def path(text: str) -> Path:
    """Return a path, with the ~ that a shell leaves alone in NAME=~/file."""
    return Path(text).expanduser() if text.startswith("~/") else Path(text)


def add_probes(parser: argparse.ArgumentParser) -> None:
    """Add --pi, --ssh-options and --dry-run."""
    parser.add_argument(
        "--pi",
        action="extend",
        type=lambda text: text.replace(",", " ").split(),
        default=[],
        metavar="[USER@]HOST[:PORT]",
        help="a Pi, or several with spaces or commas between; names from your ssh config work",
    )
    parser.add_argument(
        "--ssh-options",
        type=words,
        default=[],
        metavar="TEXT",
        help='options for ssh, as in --ssh-options="-i key -J gateway"',
    )
    parser.add_argument("--dry-run", action="store_true", help="print the plan, and touch nothing")

"""What a flash runs on the Pi: `python -m insulscope.upkeep check|attached|handheld RELEASE`."""

import sys
from pathlib import Path

from insulscope.errors import UserError, complain, explain
from insulscope.settings import load_settings


def main(job: str, release: Path, uf2: Path | None = None) -> str:
    """Run a job on a release's folder, and return a line that gives the result."""
    settings = load_settings(release / "site/settings.toml")
    if job == "check":
        from insulscope.upkeep.selfcheck import check

        return check(release, settings)

    from insulscope.upkeep import pico

    port = None if settings.handheld.port == "auto" else settings.handheld.port
    if job == "attached":
        return "yes" if pico.attached(port) else ""
    return pico.update(port, pico.Firmware.read(release / "firmware"), uf2)


if __name__ == "__main__":
    try:
        print(main(sys.argv[1], *map(Path, sys.argv[2:])))
    except (UserError, OSError) as error:
        complain(" ".join(explain(error).splitlines()))
        sys.exit(1)

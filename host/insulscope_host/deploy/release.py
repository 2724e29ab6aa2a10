"""A release's contents, and their transfer to a Pi, which skips the files that it has."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from insulscope import __version__
from insulscope._util.progress import progress
from insulscope.upkeep import selfcheck
from insulscope.upkeep.pico import Firmware
from insulscope_host.deploy import files, known_signals
from insulscope_host.deploy.agent.layout import SYSTEM_LINKS, digest
from insulscope_host.deploy.site import Site
from insulscope_host.deploy.ssh import AgentSession

Content = bytes | Path


@dataclass(frozen=True)
class Release:
    """Zip files to unpack onto Python's path, and the files of the release's own folder."""

    packages: Sequence[Content]
    files: Mapping[str, bytes]

    @classmethod
    def of(cls, wheels: Sequence[Path], firmware: Firmware, site: Site) -> "Release":
        """Return this computer's software with a site's settings and models."""
        own = {"agent.pyz": files.agent()}
        own |= {name: files.project_text(f"hardware/{name}").encode() for name in SYSTEM_LINKS}
        own |= {f"firmware/{name}": content for name, content in firmware.files.items()}
        own |= {f"site/{name}": content for name, content in site.files.items()}
        return cls([files.application(), *wheels], own)

    def with_answers(self, site: Site, *, thorough: bool = False) -> "Release":
        """Add known signals, and this computer's answers to them."""
        trials, signals = known_signals.prepare(site.models, thorough=thorough)
        added = {selfcheck.TRIALS: json.dumps(trials).encode()} | signals
        return Release(self.packages, {**self.files, **added})

    def software(self) -> str:
        """Return a version that hashes all but the site, which may be edited on the Pi."""
        own = sorted((k, digest(v)) for k, v in self.files.items() if not k.startswith("site/"))
        listing = json.dumps([own, [_digest(package) for package in self.packages]])
        return f"{__version__}+{digest(listing.encode())[:10]}"

    def manifest(self, software: str) -> dict[str, object]:
        """Return what the agent builds the release from."""
        return {
            "software": software,
            "packages": [_digest(package) for package in self.packages],
            "files": {name: digest(content) for name, content in self.files.items()},
        }

    def contents(self) -> dict[str, Content]:
        """Return every package and file, by its hash."""
        return {_digest(each): each for each in [*self.packages, *self.files.values()]}


def send(session: AgentSession, contents: Mapping[str, Content]) -> None:
    """Send those of the contents that the Pi lacks."""
    sizes = {
        name: len(each) if isinstance(each, bytes) else each.stat().st_size
        for name, each in contents.items()
    }
    missing = session.call("missing", sizes=sizes)
    if missing:
        total_mb = sum(sizes[name] for name in missing) / 1e6
        print(f"  sending {len(missing)} of {len(sizes)} files, {total_mb:.2f} MB", flush=True)
    for name in progress(missing, "sending"):
        content = contents[name]
        session.call(
            "put", content.read_bytes() if isinstance(content, Path) else content, name=name
        )


def _digest(content: Content) -> str:
    if isinstance(content, bytes):
        return digest(content)
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

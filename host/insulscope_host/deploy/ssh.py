"""One session with a Pi's agent, over the system's own ssh, so that a password is asked once."""

import contextlib
import getpass
import json
import re
import shlex
import shutil
import subprocess
import sys
import threading
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from io import BufferedReader
from typing import IO, Any, Self, cast

from insulscope.errors import UserError, complain, explain
from insulscope_host.deploy import files
from insulscope_host.deploy.wheels import PiSystem

DRY_RUN = "This is a dry run: nothing was changed."
_ADDRESS = re.compile(
    r"(?P<user>\w[\w.@-]*@)?(?:(?P<host>\w[\w.-]*)|\[(?P<ipv6>[0-9A-Fa-f:][\w:.%]*)\])"
    r"(?::(?P<port>[0-9]{1,5}))?"
)
_OPTIONS = ("ConnectTimeout=10", "ServerAliveInterval=5", "ServerAliveCountMax=6")
_GREETING, _PASSWORD = "insulscope-agent ", "insulscope-password"
# It runs on any Python 3, so that a system that is too old can still say what it is.
_BOOTSTRAP = f"""
import json, os, subprocess, sys, tempfile
architecture = subprocess.check_output(["dpkg", "--print-architecture"]).decode().strip()
facts = architecture, "%d.%d" % sys.version_info[:2], os.confstr("CS_GNU_LIBC_VERSION").split()[1]
print("\\n{_GREETING}" + json.dumps(facts), flush=True)
size = int(sys.stdin.buffer.readline() or sys.exit())
with tempfile.NamedTemporaryFile() as code:
    code.write(sys.stdin.buffer.read(size))
    code.flush()
    sys.path.insert(0, code.name)
    from agent.calls import serve
    serve()
"""


@dataclass(frozen=True)
class Probe:
    """A Pi as the user named it, and the command that reaches it."""

    name: str
    ssh: tuple[str, ...]


def probes(arguments: Namespace) -> list[Probe]:
    """Return the Pis that the options name."""
    found = []
    for name in dict.fromkeys(arguments.pi):
        address = _ADDRESS.fullmatch(name)
        if not address:
            raise UserError(f"{name!r} is no address. Write PI=user@host, or user@host:port.")
        options = [*_OPTIONS, "RemoteCommand=none"]
        if not sys.stdin or not sys.stdin.isatty():
            options.append("BatchMode=yes")
        if address["port"]:
            options.insert(0, f"Port={address['port']}")
        host = (address["user"] or "") + (address["host"] or address["ipv6"])
        # Of two values ssh takes the first, so the user's go ahead.
        ours = (f"-o{option}" for option in options)
        found.append(Probe(name, ("ssh", *arguments.ssh_options, *ours, "-T", "--", host)))
    return found


def on_each(pis: Sequence[Probe], work: Callable[["AgentSession"], str]) -> int:
    """Run the work on every Pi, even if some fail, and print each result."""
    results, status = {}, 0
    for probe in pis:
        try:
            with AgentSession(probe) as session:
                print(f"{probe.name}:", flush=True)
                results[probe.name] = work(session)
        except (UserError, OSError) as error:
            complain(f"{probe.name}: {explain(error)}")
            status = 1
    for probe in pis if results or len(pis) > 1 else ():
        print(f"{probe.name}: {results.get(probe.name, 'FAILED')}")
    return status


class AgentSession:
    """The agent on one Pi, running as root. Each call is a line of JSON, and so is its answer."""

    def __init__(self, probe: Probe) -> None:
        if not shutil.which("ssh"):
            raise UserError("There is no ssh on this computer. Install OpenSSH's client.")
        self._probe = probe
        remote = ["sudo", "-S", "-p", f"\n{_PASSWORD}\n", "python3", "-I", "-c", _BOOTSTRAP]
        pipe = subprocess.PIPE
        self._ssh = subprocess.Popen(
            [*probe.ssh, shlex.join(remote)], stdin=pipe, stdout=pipe, stderr=pipe
        )
        self.input = cast("IO[bytes]", self._ssh.stdin)
        self.output = cast("BufferedReader", self._ssh.stdout)
        self._last_error: deque[str] = deque(["no reason given"], maxlen=1)
        self._sudo_error = ""
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def __enter__(self) -> Self:
        try:
            # A login script may print things first.
            lines = (line.decode("utf-8", "replace") for line in self.output)
            greeting = next((line for line in lines if line.startswith(_GREETING)), None)
            if greeting is None:
                raise self._ended("Cannot log in", "Check the address, the network and your key.")
            self.target = PiSystem(*json.loads(greeting.removeprefix(_GREETING)))
            agent = files.agent()
            self._write(b"%d\n" % len(agent), agent)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):
            self.input.close()
        # An agent that is in the middle of a switch finishes it alone.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._ssh.wait(2)
        self._ssh.kill()
        self._ssh.wait()
        self.output.close()

    def call(self, function: str, content: bytes = b"", /, **arguments: object) -> Any:
        """Run a function of agent.calls, show what it says, and return its result."""
        self._write(json.dumps([function, len(content), arguments]).encode() + b"\n", content)
        while (line := self.output.readline()).endswith(b"\n"):
            kind, value = json.loads(line)
            if kind == "result":
                return value
            if kind == "error":
                raise UserError(value)
            print(f"  {value}", flush=True)
        raise self.broken()

    def broken(self) -> UserError:
        """Return the error for a session that ended early."""
        return self._ended("The session ended early", "Nothing is lost: run this again.")

    def _write(self, *parts: bytes) -> None:
        try:
            self.input.writelines(parts)
            self.input.flush()
        except OSError:
            raise self.broken() from None

    def _ended(self, what: str, fix: str) -> UserError:
        self._listener.join(2)
        return UserError(self._sudo_error or f"{what} ({self._last_error[-1]}).\n{fix}")

    def _listen(self) -> None:
        asked = False
        with cast("IO[bytes]", self._ssh.stderr) as errors:
            for line in (line.decode("utf-8", "replace").strip() for line in errors):
                if line == _PASSWORD:
                    self._answer_sudo(again=asked)
                    asked = True
                elif line:
                    self._last_error.append(line.rstrip("."))

    def _answer_sudo(self, *, again: bool) -> None:
        if again or not sys.stdin.isatty():
            self._sudo_error = (
                "sudo refused that password. Run this again."
                if again
                else "sudo wants a password. Run this in a terminal, or let sudo do without."
            )
            self.input.close()
        else:
            password = getpass.getpass(f"Password for sudo on {self._probe.name}: ")
            self._write(password.encode("utf-8"), b"\n")

"""`make test-arm`: installs the Pi's bundle for Debian's arm64 Python, and runs it under QEMU."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from insulscope_host.deploy import files, wheels
from insulscope_host.deploy.release import Release
from insulscope_host.deploy.site import Changes

BOOKWORM = wheels.PiSystem("arm64", "3.11", "2.36")
TRIXIE = wheels.PiSystem("arm64", "3.13", "2.41")
SYSTEMS = {"bookworm": BOOKWORM, "trixie": TRIXIE}
# LiteRT crashes unless it finds a processor that it knows. This is a Pi 4's.
CPUINFO = """processor\t: {}
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3

"""
# The agent's own code builds the release. Its child processes would be arm64 programs, which
# only QEMU can start; compiling is left to the first run, as emulation makes it slow.
BUILD = """
import json, subprocess, sys
sys.path.insert(0, sys.argv[1])
from agent import releases
qemu, manifest = json.load(sys.stdin)
releases.run = lambda *command, **_: "venv" in command and subprocess.check_call([*qemu, *command])
releases.say = releases.sync = lambda *_: None
print(releases.build(manifest))
"""
DRIVERS = "import matplotlib.figure, h5py, nidaqmx, grpc, soundfile, insulscope.upkeep.pico"


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}{command[0]} ended with status {done.returncode}.")
    return done.stdout.strip()


def debian(suite, architecture, packages):
    """Return a folder with these packages unpacked. The machine's own apt state is left alone."""
    root = files.cache_folder("debian") / f"{suite}-{architecture}"
    if root.is_dir():
        return root
    if not shutil.which("apt-get"):
        sys.exit("make test-arm needs Debian's apt, to fetch arm64 Python.")
    configured = output("apt-get", "update", "--print-uris")
    mirror = re.search(rf"'(\S+)/dists/(?:{'|'.join(SYSTEMS)}|stable)/InRelease", configured)
    if not mirror:
        sys.exit("make test-arm needs a Debian mirror among apt's sources.")
    print(f"fetching {', '.join(packages)} for {suite} {architecture}", flush=True)
    with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
        state = Path(scratch)
        for name in ("lists/partial", "archives/partial", "none", "root"):
            (state / name).mkdir(parents=True)
        (state / "status").touch()
        key = "signed-by=/usr/share/keyrings/debian-archive-keyring.gpg"
        (state / "sources.list").write_text(f"deb [{key}] {mirror[1]} {suite} main\n", "utf-8")
        (state / "apt.conf").write_text(
            f"""#clear APT::Update; #clear APT::Architectures; #clear DPkg::Post-Invoke;
            APT::Architecture "{architecture}"; APT::Architectures {{ "{architecture}"; }};
            Dir::State "{state}"; Dir::State::status "{state}/status"; Dir::Cache "{state}";
            Dir::Log "{state}"; Dir::Etc::SourceList "{state}/sources.list";
            Dir::Etc::SourceParts "{state}/none"; Debug::NoLocking "true";
            """.replace("; #", ";\n#"),
            "utf-8",
        )
        apt = "apt-get", "-c", state / "apt.conf", "-qq", "--yes"
        output(*apt, "update", "--error-on=any")
        output(*apt, "install", "--download-only", "--no-install-recommends", *packages)
        for package in state.glob("archives/*.deb"):
            output("dpkg-deb", "--extract", package, state / "root")
        if not (state / "root/lib").exists():
            (state / "root/lib").symlink_to("usr/lib")
        (state / "root/proc").mkdir(exist_ok=True)
        cpuinfo = "".join(map(CPUINFO.format, range(4)))
        (state / "root/proc/cpuinfo").write_text(cpuinfo, "utf-8")
        return (state / "root").rename(root)


def emulator():
    if found := shutil.which("qemu-aarch64"):
        return found
    here = output("dpkg", "--print-architecture")
    return str(debian("bookworm", here, ["qemu-user-static"]) / "usr/bin/qemu-aarch64-static")


def decisions_on(suite, target, firmware, site):
    """Return the number of decisions, all of which match this machine's."""
    root = debian(suite, "arm64", [f"python{target.python}", "libstdc++6"])
    qemu = [emulator(), "-cpu", "cortex-a72", "-L", str(root)]
    release = Release.of(wheels.gather(target, ["ni", "mcc"]), firmware, site)
    software, release = release.software(), release.with_answers(site, thorough=True)
    pi = files.cache_folder(f"pi-{suite}")
    home = pi / "opt/insulscope"
    for name in ("releases", "received"):
        shutil.rmtree(home / name, ignore_errors=True)
        (home / name).mkdir(parents=True)
    contents = release.contents()
    for name, content in contents.items():
        path = home / "received" / name
        path.symlink_to(content) if isinstance(content, Path) else path.write_bytes(content)
    for package in home.glob("packages/*-*"):
        if not any(name.startswith(package.name.partition("-")[0]) for name in contents):
            shutil.rmtree(package)
    (agent := pi / "agent.pyz").write_bytes(files.agent())
    python = root / f"usr/bin/python{target.python}"
    request = json.dumps([qemu, release.manifest(software)])
    environment = os.environ | {"INSULSCOPE_ROOT": str(pi)}
    folder = output(*qemu, python, "-I", "-c", BUILD, agent, input=request, env=environment)
    python = [*qemu, f"{folder}/env/bin/python", "-I"]
    output(*python, "-c", DRIVERS)
    line = output(*python, "-m", "insulscope.upkeep", "check", folder)
    print(f"{suite}, Python {target.python}: {line}", flush=True)
    matched = re.fullmatch(r"(\d+) decisions match on aarch64", line)
    return int(matched[1]) if matched else sys.exit("Not every decision matches this machine's.")


def main():
    firmware, site = files.firmware(), Changes().applied_to({}, "/var/lib/insulscope")
    total = sum(decisions_on(*system, firmware, site) for system in SYSTEMS.items())
    print(f"{total} decisions match on aarch64")


if __name__ == "__main__":
    main()

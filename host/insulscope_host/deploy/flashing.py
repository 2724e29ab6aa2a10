"""`flash` and `rollback`, from the host's side."""

import base64
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from insulscope.errors import UserError
from insulscope.models import DEMO, Model
from insulscope.upkeep import boot_mode, pico
from insulscope_host.deploy import files, wheels
from insulscope_host.deploy.agent.layout import digest
from insulscope_host.deploy.release import Release, send
from insulscope_host.deploy.site import Changes
from insulscope_host.deploy.ssh import DRY_RUN, AgentSession, Probe, on_each, probes

# Longer than the unit's watchdog, so that a loop that hangs at the start is noticed.
SETTLE_S = 12.0


@dataclass(frozen=True)
class FlashRequest:
    """The checked arguments of a flash."""

    changes: Changes
    firmware: pico.Firmware
    route: Path | None
    uf2: Path | None


def flash(arguments: Namespace) -> int:
    """Check everything here, and then bring each device up to date."""
    pis = probes(arguments)
    if not pis and (arguments.models or arguments.config or arguments.route):
        raise UserError("Models, settings and routes go to a Pi. Add PI=user@host (--pi).")
    changes = Changes.read(arguments.config, arguments.models, len(pis))
    if arguments.route:
        from insulscope.store.routes import read_route

        read_route(arguments.route)
    if arguments.uf2:
        boot_mode.chip_of(arguments.uf2.read_bytes())
    request = FlashRequest(changes, files.firmware(), arguments.route, arguments.uf2)
    here = arguments.port or not pis
    if arguments.dry_run:
        if pis:
            _plan_pis(pis, request, arguments.config)
        if here:
            _plan_handheld(arguments.port, request)
        print(DRY_RUN)
        return 0
    if here:
        if not (arguments.port or pico.attached()):
            raise UserError(
                "No handheld is attached, and no Pi is named. "
                "Plug the Pico in, or pass PORT=/dev/ttyACM0 (--port) or PI=user@host (--pi)."
            )
        print(pico.update(arguments.port, request.firmware, request.uf2))
    return on_each(pis, lambda session: _flash_pi(session, request))


def rollback(arguments: Namespace) -> int:
    """Make each Pi's previous release current."""
    pis = probes(arguments)
    if not pis:
        raise UserError("Name the Pi to roll back: PI=user@host (--pi).")
    if arguments.dry_run:
        for probe in pis:
            print(f"{probe.name}: go back one release, with its settings, models and firmware.")
        print(DRY_RUN)
        return 0

    def go_back(session: AgentSession) -> str:
        session.call("begin")
        release = session.call("roll_back", settle_s=SETTLE_S)
        return f"back at release {release}. {_update_handheld(session, release, None)}"

    return on_each(pis, go_back)


def _flash_pi(session: AgentSession, request: FlashRequest) -> str:
    state = session.call("begin")
    site = request.changes.applied_to(_site_of(session, state["site"]), state["data"])
    for line in _describe(site.models, DEMO in site.settings.models) + site.notes:
        print(f"  {line}")
    release = Release.of(wheels.gather(session.target, site.extras), request.firmware, site)
    software = release.software()
    wanted = {name: digest(content) for name, content in site.files.items()}
    session.call("prepare_system", extras=site.extras)
    if (software, wanted) == (state["software"], state["site"]):
        name, outcome = session.call("keep_running", settle_s=SETTLE_S), "unchanged"
    else:
        release = release.with_answers(site)
        send(session, release.contents())
        manifest = release.manifest(software)
        name, outcome = session.call("install", manifest=manifest, settle_s=SETTLE_S), "installed"
    if request.route:
        session.call("load_route", request.route.read_bytes(), name=request.route.name)
    return f"release {name} {outcome} and running. {_update_handheld(session, name, request.uf2)}"


def _site_of(session: AgentSession, hashes: Mapping[str, str]) -> dict[str, bytes]:
    """Fetch the Pi's settings and models through a cache. The self-check needs the models."""
    present = {}
    for name, wanted in hashes.items():
        copy = files.cache_folder("sites") / Path(wanted).name
        present[name] = copy.read_bytes() if copy.is_file() else b""
        if digest(present[name]) != wanted:
            present[name] = base64.b64decode(session.call("site_file", name=name))
            copy.write_bytes(present[name])
    return present


def _update_handheld(session: AgentSession, release: str, uf2: Path | None) -> str:
    try:
        content = uf2.read_bytes() if uf2 else b""
        return str(session.call("update_handheld", content))
    except UserError as error:
        raise UserError(f"It has release {release}, but its handheld failed.\n{error}") from None


def _describe(models: Mapping[str, Model], demo: bool = False) -> list[str]:
    marked = "TRAINED ON THE SIMULATOR: its verdicts are marked so, and are not for real insulators"
    lines = [
        f"{name} judges {model.card.sensor}: {', '.join(each.name for each in model.card.checks)}"
        + (f". {marked}" if model.card.simulated else "")
        for name, model in models.items()
    ]
    lines += [f"the settings ask for the demo model. {marked}"] if demo else []
    return lines or ["no models in /etc/insulscope/models; the detectors need none"]


def _plan_pis(pis: list[Probe], request: FlashRequest, config: Path | None) -> None:
    models = request.changes.models
    steps = [
        "log in by ssh, and ask for its Python; it must be 64-bit Bookworm or Trixie",
        "gather the wheels for that Python on this computer",
        "install any missing system packages, and add the user insulscope",
        f"use the settings {config}" if config else "keep its settings, or start with the defaults",
        *(["keep its models"] if models is None else _describe(models)),
        "send what it lacks, and build a release with its own environment in /opt/insulscope",
        "run known signals through the release, and compare with this computer's answers",
        "switch to it, with its systemd unit and udev rules; go back unless it stays healthy",
        *([f"load the route {request.route}"] if request.route else []),
        f"update its handheld to firmware {request.firmware.release}, if one is plugged in",
    ]
    _print_plan(", ".join(probe.name for probe in pis), steps)


def _plan_handheld(port: str | None, request: FlashRequest) -> None:
    size_kb = sum(map(len, request.firmware.files.values())) / 1000
    steps = [
        *([f"give a Pico in boot mode {request.uf2}"] if request.uf2 else []),
        f"copy firmware {request.firmware.release}, compiled by mpy-cross, with mpremote "
        f"({len(request.firmware.files)} files, {size_kb:.0f} kB)",
        "verify each file by its hash, switch, restart it and wait for its hello",
    ]
    _print_plan(f"the handheld on {port or 'this computer, found by its USB id'}", steps)


def _print_plan(device: str, steps: list[str]) -> None:
    print(f"Plan for {device}:")
    for number, step in enumerate(steps, 1):
        print(f"  {number}. {step}")

"""`pull`: adds each Pi's inspections to a data folder here."""

from argparse import Namespace

from insulscope.errors import UserError
from insulscope.settings import default_folder
from insulscope.store import Store, snapshot
from insulscope_host.deploy.ssh import DRY_RUN, AgentSession, on_each, probes


def pull(arguments: Namespace) -> int:
    """Copy from every Pi that can be reached."""
    pis, folder = probes(arguments), arguments.data or default_folder()
    if not pis:
        raise UserError("Name the Pi to pull from: PI=user@host (--pi).")
    if arguments.dry_run:
        for probe in pis:
            print(f"{probe.name}: add its inspections to {folder}.")
        print(DRY_RUN)
        return 0

    def copy(session: AgentSession) -> str:
        session.call("require_release")
        with Store(folder, create=True) as store:
            session.call("snapshot", "\n".join(store.evidence.names()).encode("utf-8"))
            session.input.close()
            if not session.output.peek(1):
                raise session.broken()
            received = snapshot.receive(session.output, store)
        result = f"{received.inspections} new inspection(s) in {folder}."
        if received.missing:
            result += f" {len(received.missing)} evidence file(s) are missing or damaged."
        return result

    return on_each(pis, copy)

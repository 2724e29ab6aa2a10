"""A Pi behind a real sshd on loopback. Its file system is a folder, and its PATH has stand-ins."""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
from pathlib import Path

from tests.host.deploy.handheld import STAND_INS, wait_until

RECORDED = ("apt-get", "dpkg", "dpkg-query", "id", "journalctl", "runuser", "sudo", "sync")
RECORDED += ("systemctl", "udevadm", "useradd")
REAL = ("cat", "cp", "dirname", "readlink", "rm", "sleep", "tail")
PYTHON = "/usr/bin/python3"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Pi:
    def __init__(self, folder, sshd):
        self.folder, self.root, self.port = folder, folder / "root", free_port()
        self.home = self.root / "opt/insulscope"
        # Nothing else is on its PATH, so no real system command can be reached by mistake.
        (tools := folder / "bin").mkdir()
        for name in RECORDED:
            (tools / name).symlink_to(STAND_INS / "system.sh")
        for program in (PYTHON, *map(shutil.which, REAL)):
            (tools / Path(program).name).symlink_to(program)
        self.environment = {"PATH": tools, "HOME": self.root, "INSULSCOPE_ROOT": self.root}
        self._write_configs()
        command = [sshd, "-D", "-f", folder / "sshd_config", "-E", folder / "sshd.log"]
        if os.geteuid() == 0 and not Path("/run/sshd").is_dir():
            # Root's sshd insists on this folder. It gets one that nobody else sees.
            private = 'mount -t tmpfs run /run && mkdir /run/sshd && exec "$@"'
            command = ["unshare", "--mount", "sh", "-c", private, "sh", *command]
        self._sshd = subprocess.Popen(command)
        wait_until(lambda: (folder / "sshd.pid").exists() or self._sshd.poll() is not None)
        assert self._sshd.poll() is None, (folder / "sshd.log").read_text("utf-8")
        self.options = ["--pi=probe", f"--ssh-options=-F '{folder / 'ssh_config'}'"]

    def _write_configs(self):
        folder = self.folder
        for key in ("host", "user"):
            subprocess.run(["ssh-keygen", "-qN", "", "-ted25519", "-f", folder / key], check=True)
        variables = shlex.join(f"{name}={value}" for name, value in self.environment.items())
        (folder / "known").write_text("probe " + (folder / "host.pub").read_text("ascii"), "ascii")
        (folder / "sshd_config").write_text(
            f"""ListenAddress 127.0.0.1:{self.port}
            HostKey {folder}/host
            PidFile {folder}/sshd.pid
            AuthorizedKeysFile {folder}/user.pub
            StrictModes no
            PermitUserRC no
            PrintLastLog no
            SetEnv HOME={folder}
            ForceCommand echo Welcome; env -i {variables} /bin/sh -c "$SSH_ORIGINAL_COMMAND"
            """,
            "utf-8",
        )
        (folder / "ssh_config").write_text(
            f"""HostName 127.0.0.1
            Port {self.port}
            User {getpass.getuser()}
            HostKeyAlias probe
            IdentityFile {folder}/user
            IdentitiesOnly yes
            IdentityAgent none
            UserKnownHostsFile {folder}/known
            KexAlgorithms curve25519-sha256
            """,
            "utf-8",
        )

    def wipe(self, image=None):
        """Put in a blank card, or one that holds a copy of the root folder."""
        if self.root.exists():
            self.systemctl("stop")
            shutil.rmtree(self.root)
        if image:
            shutil.copytree(image, self.root, symlinks=True)
        else:
            self.root.mkdir()
            shutil.copy(STAND_INS / "start_unit.py", self.root)
            architecture = subprocess.check_output(["dpkg", "--print-architecture"])
            (self.root / "architecture").write_bytes(architecture)
        for name in ("calls", "pid"):
            (self.root / name).write_bytes(b"")
        (self.root / "packages").touch()
        return self

    def close(self):
        self.wipe()
        self._sshd.terminate()
        self._sshd.wait()

    def systemctl(self, *words):
        command = [self.folder / "bin/systemctl", *words]
        return subprocess.run(command, env=self.environment, capture_output=True).stdout.decode()

    def boot(self):
        if (self.root / "etc/systemd/system/multi-user.target.wants/insulscope.service").exists():
            self.systemctl("restart")

    def is_running(self):
        return "=active" in self.systemctl("show")

    def running(self):
        """Return what the stand-in service says that it is, or None."""
        return (self.root / "running").read_text("utf-8") if self.is_running() else None

    def calls(self):
        """Return the system commands since the last time."""
        calls = (self.root / "calls").read_text("utf-8").splitlines()
        (self.root / "calls").write_bytes(b"")
        return calls

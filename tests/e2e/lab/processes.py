"""Programs that run in the background, and the folder that holds the controllers."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

VARIABLE = "GITOPS_GEN_E2E"
# Tests change their working folder, so a relative path is resolved at once.
_CONTROLLERS = Path(os.environ.get(VARIABLE, "")).resolve()
# FRR looks up its user, and vtysh asks PAM.
_SHARED_PATHS = (
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/etc/alternatives",
    "/etc/passwd",
    "/etc/group",
    "/etc/pam.d",
)


def provided(name):
    """A file or folder below GITOPS_GEN_E2E."""
    path = _CONTROLLERS / name
    assert path.exists(), f"{path} is missing: tests/e2e/README.md lists what {VARIABLE} must hold"
    return path


class Process:
    """A program and all that it starts, with their output appended to a log."""

    def __init__(self, command, log, **options):
        self.log = log
        with open(log, "a") as output:
            self._start_of_output = output.tell()
            self._leader = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
                **options,
            )
        self._killed = False

    def exit_status(self):
        """None while it runs."""
        return self._leader.poll()

    def output(self):
        return self.log.read_bytes()[self._start_of_output :].decode(errors="replace")

    def log_tail(self):
        return self.output()[-3000:]

    def terminate(self, grace_seconds):
        deadline = time.monotonic() + grace_seconds
        with suppress(ProcessLookupError):
            os.killpg(self._leader.pid, signal.SIGTERM)
            while time.monotonic() < deadline:
                self._leader.poll()
                os.killpg(self._leader.pid, 0)  # Raises once the whole group has gone.
                time.sleep(0.05)
        self.kill()

    def kill(self):
        # Only once, as the id may belong to another process afterwards.
        if self._killed:
            return
        self._killed = True
        with suppress(ProcessLookupError):
            os.killpg(self._leader.pid, signal.SIGKILL)
        self._leader.wait()


def sandbox(mounts, root=None):
    """The start of a command that sees `mounts`, which are sources by their path inside, and read-only programs.

    The programs are those of the root file system `root`, or else this machine's.
    MetalLB and FRR use fixed paths such as /etc/frr, so each copy needs a file system of its own.
    """
    # FRR's reloader is driven by SIGHUP, which `nohup` would have it ignore.
    command = [
        "env",
        "--default-signal",
        "bwrap",
        "--cap-add",
        "ALL",
        "--dev",
        "/dev",
        "--proc",
        "/proc",
        "--chdir",
        "/",
    ]
    for path in ("/tmp", "/var/tmp"):
        command += ["--perms", "1777", "--dir", path]
    command += ["--dir", "/run", "--symlink", "/run", "/var/run", "--dir", "/etc"]
    for path in _SHARED_PATHS:
        command += ["--ro-bind-try", f"{root or ''}{path}", path]
    # A folder is mounted before those below it.
    for path, source in sorted(mounts.items()):
        command += ["--bind", source, path.replace("/var/run/", "/run/")]
    return command

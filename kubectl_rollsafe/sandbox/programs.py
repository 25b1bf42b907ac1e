"""Starts the operator's command as a process on this machine."""

from pathlib import Path

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.sandbox.processes import Child
from kubectl_rollsafe.sandbox.results import Program


def start(program: Program, folder: Path, kubeconfig: Path) -> Child:
    home = folder / "home"
    (home / "tmp").mkdir(parents=True, exist_ok=True)
    env = {
        "HOME": str(home),
        "TMPDIR": str(home / "tmp"),
        **program.env,
        "KUBECONFIG": str(kubeconfig),
    }
    # Some clients look only here.
    (home / ".kube").mkdir(exist_ok=True)
    (home / ".kube" / "config").write_text(kubeconfig.read_text())
    log = folder / "operator.log"
    log.unlink(missing_ok=True)
    try:
        return Child(program.command, log, env)
    except OSError as error:
        raise SandboxError(
            f"cannot start {program.command[0]}: {error.strerror}; check that it is built "
            "for this machine and that its interpreter or libraries are here"
        ) from error

"""What a terminal shows beside the report: the step of long work, and a hidden error."""

import json
import os
import pty
import subprocess
import sys
import sysconfig
import threading
import time
from contextlib import suppress

from tests.support import builders, cli
from tests.support.incidents import VECTOR


def test_a_terminal_has_the_step_and_the_time_until_the_report_comes(tmp_path):
    os.mkfifo(slow := tmp_path / "live.yaml")
    screen, terminal = pty.openpty()
    words = ["-m", "kubectl_rollsafe", "inspect", "--live", slow]
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1"}
    run = subprocess.Popen(
        [sys.executable, *words], stdout=terminal, stderr=terminal, env=environment
    )
    os.close(terminal)
    watchdog = threading.Timer(60, run.kill)
    watchdog.start()

    shown = os.read(screen, 1024)
    slow.write_bytes((VECTOR / "live.yaml").read_bytes())
    with suppress(OSError):  # Linux ends a terminal so
        while more := os.read(screen, 1024):
            shown += more
    watchdog.cancel()
    os.close(screen)

    ticks, _, report = shown.decode().rpartition("\r\x1b[K")
    assert (run.wait(), ticks[:4], "\n" in ticks) == (0, "\r[0:", False)
    assert ticks.endswith("] reading the live objects\x1b[K")
    assert report.startswith("No hazard found")


def test_a_log_has_none_of_that(tmp_path):
    os.mkfifo(slow := tmp_path / "live.yaml")
    words = [sys.executable, "-m", "kubectl_rollsafe", "inspect", "--live", slow]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
        with slow.open("wb") as file:
            time.sleep(1.2)
            file.write((VECTOR / "live.yaml").read_bytes())
        assert (run.stderr.read(), run.wait()) == (b"", 0)


def test_a_post_renderer_that_fails_says_why_on_the_terminal():
    """Helm 4 shows nothing of its stderr."""
    screen, terminal = pty.openpty()
    # A session's leader makes the first terminal that it opens its own.
    script = f'exec 3<>{os.ttyname(terminal)}; "$0" db nonesuch'
    command = ["bash", "-c", script, cli.EXAMPLES / "helm-plugin/stabilize.sh"]
    manifest = json.dumps(builders.workload()).encode()
    environment = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.defpath}
    done = subprocess.run(
        command, env=environment, input=manifest, capture_output=True, start_new_session=True
    )
    assert (done.returncode, done.stderr) == (2, b"")
    assert os.read(screen, 1024).startswith(b"error: ")
    os.close(screen)
    os.close(terminal)

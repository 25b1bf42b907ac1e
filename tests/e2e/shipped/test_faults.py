"""A release that cannot be rehearsed gets one line with the cause and the next step."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support import cli, images, releases
from tests.support.plane import wait_for
from tests.support.processes import processes_in
from tests.support.releases import APPS, HOME, NEW_IMAGE, make
from tests.support.widget_operator import GROUP, MANAGER, webhooks

pytestmark = pytest.mark.usefixtures("own_cache")

UID = "00000000-0000-4000-8000-00000000000"


@pytest.fixture
def command(tmp_path):
    """The command line for a release, on a small cluster that is only a file."""
    cluster = [
        *(make("v1", "Namespace", name, None) for name in (HOME, APPS)),
        releases.crd(),
        make(f"{GROUP}/v1", "Widget", "web", APPS, spec={"kind": "Deployment"}),
    ]
    for number, obj in enumerate(cluster):
        obj["metadata"]["uid"] = f"{UID}{number}"
    live = cli.save(tmp_path / "live.json", *cluster)

    def build(release, *flags):
        files = ("--live", live, "--allow-new", "-f", cli.save(tmp_path / "new.json", *release))
        return [sys.executable, "-m", "kubectl_rollsafe", "rehearse", *files, *flags]

    return build


@pytest.fixture
def refusal(command):
    def run(release, *flags):
        done = subprocess.run(command(release, *flags), capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (2, ""), done.stderr
        assert "Traceback" not in done.stderr
        return done.stderr.splitlines()[-1]

    return run


def has(said, *words):
    return all(word in said for word in words)


def test_a_release_with_no_operator(refusal):
    powerless = [releases.crd(), *releases.rights([]), releases.deployment(NEW_IMAGE)]
    assert has(refusal(powerless), "has no operator", "--run", f"deployment/{MANAGER}")
    assert has(refusal(powerless, "--run", "deploy/typo"), "typo", f"deployment/{MANAGER}")


def test_an_image_that_cannot_be_had(refusal, tmp_path):
    other = "s390x"
    images.layout(tmp_path / "layout", [images.layer({"manager": ""})], other)
    with images.registry(tmp_path) as open_host, images.guarded(open_host) as host:
        images.crane("push", tmp_path / "layout", f"{open_host}/foreign:1")
        missing = refusal(releases.release(f"{open_host}/typo:1"))
        anonymous = refusal(releases.release(f"{host}/foreign:1"))
        (tmp_path / "docker").mkdir()
        (tmp_path / "docker" / "config.json").write_text(images.docker_config(host))
        logged_in = refusal(releases.release(f"{host}/foreign:1"))

    assert has(missing, "/typo:1", "--image")
    assert has(anonymous, "/foreign:1", "log") and other not in anonymous
    # With the user's own login it gets far enough to see the platform.
    assert has(logged_in, "/foreign:1", other, images.ARCHITECTURE)


def test_a_source_that_is_no_image(refusal, tmp_path):
    (tmp_path / "notes.tar").write_text("no image")
    release = releases.release(NEW_IMAGE)
    assert "notes.tar" in refusal(release, f"--image={NEW_IMAGE}={tmp_path / 'notes.tar'}")
    assert "REF=SOURCE" in refusal(release, "--image", NEW_IMAGE)


def test_a_missing_secret(refusal, image):
    volumes = {"/licence": {"secret": {"secretName": "licence"}}}
    said = refusal(releases.release(NEW_IMAGE, volumes=volumes), image.flag)
    assert has(said, "secret/licence", "-f")


def test_a_container_that_crashes(refusal, image):
    """With no arguments in its pod, it has the image's."""
    release = releases.release(NEW_IMAGE)
    del release[-1]["spec"]["template"]["spec"]["containers"][0]["args"]
    assert has(refusal(release, image.flag), MANAGER, "fatal: no licence for widgets")


def test_a_webhook_that_never_comes_up(refusal, image):
    release = [*releases.release(NEW_IMAGE), *releases.webhook()]
    said = refusal(release, image.flag, "--timeout", "5s", "--settle", "1s")
    assert has(said, "webhook", MANAGER, str(webhooks.PORT))


def test_a_certificate_that_cannot_be_stored(refusal):
    """The operator does not mount it, so nothing else points to that Secret."""
    release = [*releases.release(NEW_IMAGE), *releases.certified_webhook()]
    next(obj for obj in release if obj["kind"] == "Certificate")["spec"]["secretName"] = "No_Name"
    assert has(refusal(release, "--", "true"), "refuses secret/No_Name", "certificate")


def test_a_system_that_cannot_isolate(refusal, tmp_path, monkeypatch):
    unshare = tmp_path / "unshare"
    unshare.write_text("#!/bin/sh\necho 'unshare: Operation not permitted' >&2; exit 1\n")
    unshare.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert has(refusal(releases.release(NEW_IMAGE)), "Operation not permitted", "CI", "VM")


@pytest.mark.parametrize(("how", "exit_code"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_signal_leaves_nothing_behind(command, image, tmp_path, how, exit_code):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    # The variable lets the operator's process be told from those of other tests.
    release = releases.release(NEW_IMAGE, env=[{"name": "MARK", "value": str(scratch)}])

    def is_running():
        return any(line.startswith(b"python\0widget_op") for line in processes_in(scratch).values())

    env = {**os.environ, "TMPDIR": str(scratch)}
    pipes = {"stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command(release, image.flag), env=env, **pipes) as plugin:
        try:
            wait_for(lambda: is_running() or plugin.poll() is not None, "the operator to start")
            plugin.send_signal(how)
            said = plugin.communicate(timeout=60)[1]
        finally:
            plugin.kill()
    assert (plugin.returncode, "Traceback" in said) == (exit_code, False), said
    wait_for(lambda: not processes_in(scratch) and not any(scratch.iterdir()), "the clean-up", 30)

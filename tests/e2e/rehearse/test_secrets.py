"""Canaries in Secrets reach no output of a rehearsal, whatever its operator does with them."""

import base64
import json
import random
import string
import sys
from unittest import mock

from kubectl_rollsafe.cli import rehearsing
from kubectl_rollsafe.kube.secretfilter import HIDDEN
from kubectl_rollsafe.report.formats import Format
from tests.support import builders, cli, releases
from tests.support.widget_operator import leaks
from tests.support.widgets import DEPLOYMENT, Widgets

SHAPES = (
    "{}",
    '{} "and" <more>/&é',
    "-----BEGIN KEY-----\n{}\n-----END KEY-----\n",
    '{{"auths": {{"{}": {{}}}}}}',
    "user: admin\npassword: {}\n",
)


def planted(seed):
    """Canaries, and the value that holds each. The first is a short one."""
    rng = random.Random(seed)
    short, *long = ("".join(rng.choices(string.ascii_letters, k=k)) for k in (10, *[24] * 5))
    return {short: short} | {c: shape.format(c) for c, shape in zip(long, SHAPES, strict=True)}


def shown(canaries, text):
    """Those that can be read in the text, plainly or in base64 or hex."""

    def forms(canary):
        data = canary.encode()
        parts = (data[offset:][: (len(data) - offset) // 3 * 3] for offset in range(3))
        return [canary, data.hex(), *(base64.b64encode(part).decode() for part in parts)]

    return [canary for canary in canaries if any(form in text for form in forms(canary))]


def test_what_a_careless_operator_copies_is_hidden(own_plane, tmp_path):
    plane, namespace = own_plane, own_plane.namespace()
    canaries = planted(1)
    for number, value in enumerate(canaries.values()):
        plane.create(builders.secret({"key": value}, f"secret-{number}"), namespace)
    places = ("template", "beside", "status", "refusal")
    widgets = Widgets(plane, namespace, tmp_path, **{p: {**DEPLOYMENT, "leak": p} for p in places})
    widgets.edit("widget", "status/status", {"status": {"phase": "Running"}})
    renders, report = tmp_path / "renders.yaml", tmp_path / "report.json"

    def run(*flags):
        source = ("--kubeconfig", plane.kubeconfig, "-n", namespace, "-v", "6", "--settle", "2s")
        saving = ("--save-desired", renders, "--save-report", report)
        done = cli.run("rehearse", *source, *saving, *flags, *widgets.release("leak"))
        assert done.returncode == 1, done.stderr
        return done.stdout + done.stderr + renders.read_text() + report.read_text()

    # One sandbox serves for all the formats.
    answers, rehearse = [], rehearsing.rehearsed

    def once(*arguments):
        answers.append(answers[0] if answers else rehearse(*arguments))
        return answers[0]

    with mock.patch.object(rehearsing, "rehearsed", once):
        said = {form: run("-o", form) for form in Format}
        items = {item["name"]: item for item in json.loads(report.read_text())["items"]}
        log = json.loads(report.read_text())["operator"]["log"]
        unmasked = run("-o", "json", "--show-secrets")

    assert {form: shown(canaries, text) for form, text in said.items()} == {f: [] for f in Format}
    assert shown(canaries, unmasked) == list(canaries)
    assert "/secrets" in said[Format.TABLE] and "--with-secrets" in said[Format.TABLE]
    assert "name: status" in renders.read_text()
    for name in places:
        assert HIDDEN in json.dumps(items[name]), name
    assert HIDDEN in "".join(log)


def test_what_an_operator_prints_as_it_fails_to_start_is_hidden(tmp_path):
    stored, shipped, misspelled = (planted(seed) for seed in (2, 3, 4))

    def secret(name, canaries, field):
        values = {f"{name}_{n}": value for n, value in enumerate(canaries.values())}
        made = releases.make("v1", "Secret", name.lower(), **{field: values})
        return made if field != "data" else builders.secret(values) | {"metadata": made["metadata"]}

    homes = (releases.make("v1", "Namespace", n, None) for n in (releases.HOME, releases.APPS))
    live = cli.save(tmp_path / "live.json", *homes, secret("STORED", stored, "data"))
    operator = releases.deployment(releases.NEW_IMAGE)
    (container,) = operator["spec"]["template"]["spec"]["containers"]
    container["envFrom"] = [{"secretRef": {"name": name}} for name in ("stored", "shipped")]
    secrets = secret("SHIPPED", shipped, "stringData"), secret("TYPO", misspelled, "stringdata")
    release = cli.save(
        tmp_path / "new.json", releases.crd(), *releases.rights(), operator, *secrets
    )
    script = (
        f"import os, sys; sys.path[0] = {str(leaks.__file__).rsplit('/', 2)[0]!r}\n"
        "from widget_operator.leaks import spellings\n"
        "values = [v for k, v in os.environ.items() if k.startswith(('STORED', 'SHIPPED'))]\n"
        "print(*(repr(s) for v in values if len(v) < 12 for s in spellings(v)), flush=True)\n"
        "values += [v.split()[-1] for v in values if 'password: ' in v]\n"
        "texts = (s for v in values if len(v) > 12 for s in spellings(v))\n"
        "sys.exit(f'bad logins ({len(values)}): ' + ' '.join(texts).replace('\\n', ' '))"
    )

    flags = ("--live", live, "--allow-new", "-f", release, "-v", "6")
    done = cli.run("rehearse", *flags, "--", sys.executable, "-c", script)

    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert "keeps exiting" in done.stderr and HIDDEN in done.stderr
    assert shown([*stored, *shipped, *misspelled], done.stderr) == []

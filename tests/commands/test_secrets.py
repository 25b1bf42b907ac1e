"""Canaries in Secrets of many shapes reach no output, in any command or format."""

import base64
import json
import random
import string
from urllib.parse import quote

import pytest

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.secretfilter import HIDDEN, SecretFilter
from tests.support import builders, cli

FILES = {
    "password": "{}",
    "key.properties": "-----BEGIN KEY-----\n{}\n-----END KEY-----\n",
    "users.ini": '"admin" "{}"\n',
    "auths.json": '{{"{}": {{"a": 1}}}}',
    "values.yaml": "{}: 1\nother: 2\n",
}
COMMANDS = [
    *(
        ("preview", "-o", form)
        for form in ("table", "wide", "json", "yaml", "markdown", "diff", "patch")
    ),
    *(("hash", "-o", form) for form in ("wide", "json")),
    *(("backfill", "-o", form) for form in ("wide", "json")),
]


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def shapes(name, text):
    """One Secret as it should be, and as people get it wrong."""
    sound = builders.secret({name: text})
    bare = objects.without(sound, "data")
    yield sound
    yield bare | {"stringData": {name: text}}
    yield bare | {"stringdata": {name: text}}
    yield bare | {"data": {name: text}}
    yield bare | {"data": [text]}
    yield bare | {"stringData": {name: {"nested": text}}}
    yield bare | {"spec": {"data": {name: encoded(text)}}}
    yield objects.with_value(bare, ("metadata", "stringData"), {name: text})
    yield builders.annotated(sound, {"backup": text})


@pytest.mark.parametrize("seed", range(len(FILES) * 9))
def test_no_canary_is_printed(tmp_path, seed):
    rng = random.Random(seed)
    old, new = ("".join(rng.choices(string.ascii_letters, k=rng.choice((10, 24)))) for _ in "ab")
    name, text = list(FILES.items())[seed % len(FILES)]
    secret = builders.secret({name: text.format(old), "token": old})
    desired = list(shapes(name, text.format(new)))[seed // len(FILES)]
    user = builders.annotated(builders.mounting(secret), {"reloader.stakater.com/auto": "true"})
    copier = builders.workload(name="copier", container={"args": [f"--token={old}", old]})
    live = [builders.applied(each) for each in (secret, user, builders.workload(name="copier"))]
    source = ("--live", cli.save(tmp_path / "live.json", *live), "-n", "prod")
    manifests = ("-f", cli.save(tmp_path / "new.json", desired, copier))
    write = ("--write", rng.choice(["client-apply", "replace", "merge", "recreate"]))
    later = cli.save(tmp_path / "later.json", builders.placed(desired), builders.applied(copier))
    snapshot = tmp_path / "snapshot.json"

    runs = [
        cli.run(*command, *source, *manifests, *write * (command[0] != "backfill"))
        for command in COMMANDS
    ]
    runs.append(
        cli.run(
            "inspect",
            *source,
            "--live",
            cli.save(
                tmp_path / "more.json", builders.applied(copier | {"metadata": {"name": "b"}})
            ),
            "-o",
            "wide",
        )
    )
    runs.append(cli.run("snapshot", *source, "--with-secrets", "--to", snapshot))
    runs += [cli.run("verify", snapshot, "--live", later, "-o", form) for form in ("wide", "json")]

    said = "".join(done.stdout + done.stderr for done in runs)
    assert "config" in said
    for canary in old, new:
        assert canary not in said and encoded(canary) not in said


def test_a_long_value_is_hidden_in_its_usual_encodings():
    value = 'correct "horse" & <battery>/é'
    known = SecretFilter([value.encode()])
    spellings = [
        value,
        json.dumps(value),
        quote(value),
        quote(value, ""),
        encoded(value),
        value.encode().hex(),
    ]
    spellings += [encoded(f"{user}:{value}") for user in ("a", "ab", "abc")]
    for spelling in spellings:
        assert HIDDEN in known.text(f"got {spelling}.")
    assert known.text("nothing of the kind") == "nothing of the kind"


def test_a_short_value_is_hidden_only_where_it_stands_alone():
    known = SecretFilter([b"postgres"])
    container = {
        "name": "postgres",
        "image": "postgres:17",
        "args": ["postgres", "--user=postgres"],
    }
    assert known.value(container) == container | {"args": [HIDDEN, f"--user={HIDDEN}"]}
    assert known.text("pod/postgres-0 restarts") == "pod/postgres-0 restarts"
    lines = ["started", "dial postgres-0", f"Authorization: Basic {encoded('me:postgres')}"]
    assert known.log(lines) == [
        "started",
        "(lines that may hold a Secret's value are left out: 2)",
    ]

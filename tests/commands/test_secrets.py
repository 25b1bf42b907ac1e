"""Canaries in Secrets of many shapes reach no output, in any command or format."""

import base64
import json
import random
import string
from itertools import cycle, product
from urllib.parse import quote

import pytest

from kubectl_rollsafe.cli import main
from kubectl_rollsafe.kube import lastapplied, objects, secrets
from kubectl_rollsafe.kube.secretfilter import HIDDEN, SecretFilter
from kubectl_rollsafe.kube.server import storage
from tests.support import builders, cli

FILES = {
    "password": "{}",
    "key.properties": "-----BEGIN KEY-----\n{}\n-----END KEY-----\n",
    "users.ini": '"admin" "{}"\n',
    "auths.json": '{{"{}": {{"a": 1}}}}',
    "values.yaml": "{}: 1\nother: 2\n",
}
FORMS = ("table", "wide", "json", "yaml", "markdown")
# `rehearse` needs a control plane, and has its canaries beside its other tests.
FORMS_OF = dict.fromkeys(main.COMMANDS.keys() - {"rehearse"}, FORMS) | {
    "preview": (*FORMS, "diff", "patch"),
    "stabilize": ("yaml", "json"),
}
BARE = objects.without(builders.secret({}), "data")


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def in_metadata(**fields):
    return BARE | {"metadata": BARE["metadata"] | fields}


SOUND = {
    "data": lambda name, text: builders.secret({name: text}),
    "stringData": lambda name, text: BARE | {"stringData": {name: text}},
}
MISTAKEN = {
    "misspelled": lambda name, text: BARE | {"stringdata": {name: text}},
    "not encoded": lambda name, text: BARE | {"data": {name: f"{text}!"}},
    "a list": lambda name, text: BARE | {"data": [text]},
    "a string": lambda name, text: BARE | {"stringData": text},
    "nested": lambda name, text: BARE | {"stringData": {name: {"nested": text}}},
    "under spec": lambda name, text: BARE | {"spec": {"data": {name: encoded(text)}}},
    "under metadata": lambda name, text: in_metadata(stringData={name: text}),
    "not indented": lambda name, text: BARE | {"stringData": None, name: text},
    "in a flag": lambda name, text: BARE | {"immutable": {name: text}},
    "in the type": lambda name, text: BARE | {"type": {name: text}},
    "other version": lambda name, text: builders.secret({name: text}) | {"apiVersion": "core/v1"},
    "lower case": lambda name, text: builders.secret({name: text}) | {"kind": "secret"},
    "annotation": lambda name, text: builders.annotated(
        builders.secret({name: text}), {"backup": text}
    ),
}
CASES = [*product(SOUND, FILES), *zip(MISTAKEN, cycle(FILES))]


class Transcript:
    """Runs commands, and fails at the first that says a canary."""

    def __init__(self, *canaries):
        self.spellings = [spell(canary) for canary in canaries for spell in (str, encoded)]
        self.commands, self.codes = set(), set()

    def check(self, text, source):
        assert not any(each in text for each in self.spellings), f"{source} says:\n{text}"

    def run(self, command, *words):
        done = cli.run(command, *words)
        # The manifests that `stabilize` prints are to be applied, so they are whole.
        self.check(done.stderr + done.stdout * (command != "stabilize"), (command, *words))
        self.commands.add(command)
        self.codes.add(done.returncode)
        return done

    def in_every_format(self, command, *words):
        return [self.run(command, *words, "-o", form) for form in FORMS_OF[command]]


def canaries(seed):
    """Short or long, since those are hidden by different rules."""
    rng = random.Random(seed)
    return ["".join(rng.choices(string.ascii_letters, k=rng.choice((10, 24)))) for _ in "ab"]


@pytest.mark.parametrize(("shape", "name"), CASES)
def test_no_canary_is_printed(tmp_path, shape, name):
    old, new = canaries(shape + name)
    secret = builders.secret({name: FILES[name].format(old), "token": old})
    desired = (SOUND | MISTAKEN)[shape](name, FILES[name].format(new))
    user = builders.annotated(builders.mounting(secret), {"reloader.stakater.com/auto": "true"})
    copier = builders.workload(name="copier", container={"args": [f"--token={old}", old]})
    live = [builders.applied(each) for each in (secret, user, builders.workload(name="copier"))]
    before = ("--live", cli.save(tmp_path / "before.json", *live), "-n", "prod")
    # Written without a record, so that `backfill` has one to show.
    written = (storage.create(builders.placed(copier)), builders.placed(desired))
    after = ("--live", cli.save(tmp_path / "after.json", *written, live[1]), "-n", "prod")
    manifests = ("-f", cli.save(tmp_path / "new.json", desired, copier))
    write = ("--write", random.Random(old).choice(["client-apply", "replace", "merge", "recreate"]))
    whole, withheld, said = (
        tmp_path / "whole.json",
        tmp_path / "withheld.json",
        Transcript(old, new),
    )

    said.in_every_format("preview", *before, *manifests, *write)
    said.in_every_format("hash", *before, *manifests, *write)
    said.in_every_format("stabilize", *before, *manifests, *write, "--fill-section", "other")
    said.in_every_format("backfill", *before, *manifests, "--overwrite", "--force")
    said.in_every_format("inspect", *before, "secret/config", "deployment/copier")
    said.in_every_format("snapshot", *before, "--with-secrets", "--to", whole)
    said.in_every_format("verify", whole, *after)
    said.run("hash", "--recipe", "reloader", *manifests)
    said.run("snapshot", *before, "--to", withheld)
    said.check(withheld.read_text(), "the snapshot")

    if secrets.is_secret(desired):
        # Applied with no validation, a mistake lives on in the last-applied record.
        record = {lastapplied.ANNOTATION: json.dumps(desired)}
        kept = builders.annotated(builders.placed(secret), record)
        for number, stored in enumerate([kept, builders.placed(desired)]):
            alone = ("--live", cli.save(tmp_path / f"{number}.json", stored, live[1]), "-n", "prod")
            said.run("snapshot", *alone, "--to", withheld)
            said.check(withheld.read_text(), "the snapshot")
            said.run("backfill", *alone, *manifests, "--force", "-o", "json")
            said.run("inspect", *alone, "secret/config", "-o", "json")
            said.run("preview", *alone, "-f", cli.save(tmp_path / "old.json", secret), "-o", "json")
    assert said.commands == FORMS_OF.keys() and 1 in said.codes


@pytest.mark.parametrize("seed", range(2))
def test_no_canary_is_quoted_from_an_object_that_copies_it(tmp_path, seed):
    value = f"{canaries(seed)[0]}-{canaries(seed)[1]}!"
    secret, said = builders.applied(builders.secret({"token": value})), Transcript(value)
    sound = builders.workload(container={"args": [value]})
    refused = builders.workload(container={"imagePullPolicy": value})
    live = cli.save(tmp_path / "live.json", secret, storage.create(builders.placed(sound)))
    for desired in sound, refused:
        flags = ("--live", live, "-n", "prod", "-f", cli.save(tmp_path / "new.json", desired))
        for command in "preview", "hash", "backfill", "stabilize":
            done = said.in_every_format(command, *flags)[-1]
        assert value in done.stdout
    assert HIDDEN in said.run("backfill", *flags[:-1], cli.save(tmp_path / "a", sound)).stdout


SECRET_TEXT = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n"
DAMAGED = [
    SECRET_TEXT + "  a: CANARY\n",
    SECRET_TEXT + '  a: "CANARY\n',
    SECRET_TEXT + "\ta: CANARY\n",
    SECRET_TEXT + "  a: *CANARY\n",
    SECRET_TEXT + "  a: !!int CANARY\n",
    SECRET_TEXT + "  {CANARY}: a\n",
    SECRET_TEXT + "--- CANARY\n",
    '{"kind": "Secret", "data": {"a": CANARY"}}',
    "CANARY\n",
    "Error: UPGRADE FAILED: the password CANARY is too short\n",
    '{"name": "a", "namespace": "a", "version": "CANARY", "info": {}, "config": {"a": "CANARY"}}',
]


@pytest.mark.parametrize("text", DAMAGED)
def test_no_error_quotes_a_file(tmp_path, text):
    """A Secret that is damaged, or given to the wrong flag."""
    canary, file = canaries(text)[0], tmp_path / "given"
    file.write_text(text.replace("CANARY", canary))
    sound, said = cli.save(tmp_path / "sound.json", builders.workload()), Transcript(canary)
    snapshot = tmp_path / "snapshot.json"
    said.run("snapshot", "--live", sound, "--to", snapshot)

    for command in "preview", "hash", "backfill", "stabilize":
        said.run(command, "--live", sound, "-f", file)
    said.run("inspect", "--live", file)
    said.run("snapshot", "--live", file, "--to", tmp_path / "other.json")
    said.run("preview", "--live", sound, "-f", sound, "--previous", file)
    refusals = [
        said.run("preview", "--live", sound, "-f", sound, "--accept", file),
        said.run("preview", "--live", sound, "-f", sound, "--profile", file),
        said.run("backfill", "--live", sound, "--undo", file),
        said.run("verify", file, "--live", sound),
        said.run("verify", snapshot, "--live", sound, "--expect", file),
        said.run("inspect", "--kubeconfig", file),
    ]
    assert {done.returncode for done in refusals} == {2}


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


def test_a_short_word_is_hidden_only_where_it_stands_alone():
    known = SecretFilter([b"postgres"])
    container = {
        "name": "postgres",
        "image": "postgres:17",
        "args": ["postgres", "--user=postgres"],
    }
    assert known.value(container) == container | {
        "name": HIDDEN,
        "args": [HIDDEN, f"--user={HIDDEN}"],
    }
    assert known.text("pod/postgres-0 restarts") == "pod/postgres-0 restarts"
    lines = ["started", "dial postgres-0", f"Authorization: Basic {encoded('me:postgres')}"]
    assert known.log(lines) == [
        "started",
        "(lines that may hold a Secret's value are left out: 2)",
    ]

"""Helm's output when it is wrapped, cut short or damaged. test_helm_rules reads the real thing."""

import json
import random

import pytest

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.files.manifests import HelmOutput

SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {password: hunter2}\n"
HOOK = "apiVersion: v1\nkind: Pod\nmetadata: {name: b}\n"
MANIFEST = f"---\n# Source: db/templates/a.yaml\n{SECRET}"
RELEASE = {
    "name": "db",
    "namespace": "prod",
    "version": 2,
    "info": {"status": "pending-upgrade"},
    "config": {"password": "hunter2"},
    "manifest": MANIFEST,
    "hooks": [{"manifest": HOOK}],
}
TEXT = (
    'Release "db" has been upgraded. Happy Helming!\n'
    "NAME: db\nNAMESPACE: prod\nSTATUS: pending-upgrade\nREVISION: 2\n"
    f"USER-SUPPLIED VALUES:\nNAME: hunter2\n\nHOOKS:\n---\n# Source: db/templates/b.yaml\n{HOOK}"
    f"MANIFEST:\n{MANIFEST}\nNOTES:\nThe password is: hunter2: [\n"
)


@pytest.mark.parametrize("text", [json.dumps(RELEASE), manifests.dump([RELEASE]), TEXT])
@pytest.mark.parametrize("before", ["", "Pulled: example.com/db:1\nDigest: sha256:0\n"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", " \n"])
def test_each_form_gives_the_same_objects_and_facts(text, before, newline):
    found = manifests.from_text((before + text).replace("\n", newline), "stdin")
    assert [document.obj["kind"] for document in found] == ["Secret", "Pod"]
    assert {d.release for d in found} == {HelmOutput("db", "prod", 2, "pending-upgrade", False)}
    assert found[0].template == "db/templates/a.yaml"


def test_a_line_number_is_that_of_the_output():
    [secret, _] = manifests.from_text(TEXT, "stdin")
    assert TEXT.splitlines()[int(secret.origin.partition(":")[2]) - 1 :][1] == "kind: Secret"


def test_a_file_of_several_objects_has_one_source_comment():
    text = f"---\n# Source: db/crds/a.yaml\n---\n{HOOK}---\n{HOOK}{MANIFEST}"
    templates = [document.template for document in manifests.from_text(text, "stdin")]
    assert templates == ["db/crds/a.yaml", "db/crds/a.yaml", "db/templates/a.yaml"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("WARNING: a\nError: UPGRADE FAILED: hunter2\n", "the command that wrote this failed"),
        (json.dumps(RELEASE | {"info": {"status": "failed"}}), "a Helm command that failed"),
        (json.dumps(RELEASE | {"manifest": ["hunter2"]}), "manifest must be a string"),
        (json.dumps(RELEASE | {"hooks": [{}]}), r"hooks\[0\].manifest is missing"),
        (TEXT.partition("USER")[0], "with --dry-run=server"),
        (TEXT.replace("REVISION: 2", "REVISION: two"), "REVISION"),
    ],
)
def test_bad_output_is_named_and_not_repeated(text, said):
    with pytest.raises(InputError, match=said) as refusal:
        manifests.from_text(text, "stdin")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("text", [json.dumps(RELEASE), manifests.dump([RELEASE]), TEXT])
def test_damage_gives_objects_or_a_message_without_values(text):
    chance, refused = random.Random(14), 0
    for _ in range(300):
        start = chance.randrange(len(text))
        end = start + chance.choice([0, 1, 10, len(text)])
        damaged = text[:start] + chance.choice(["", "\n", ":", '"', "[", "null"]) + text[end:]
        try:
            manifests.from_text(damaged, "stdin")
        except InputError as error:
            refused += 1
            assert "hunter2" not in str(error)
    assert 0 < refused < 300

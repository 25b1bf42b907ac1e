"""Hiding a kind never turns a failure into a pass, for any fixture that fails."""

import json

import pytest

from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.kube import objects
from tests.support import changes, cli, clusters

DATA = cli.ROOT / "tests/data"


def folder_case(folder):
    words = json.loads((folder / "expected.json").read_text()).get("args", [])
    return folder, "live.yaml", ["preview", "-f", "desired.yaml", *words]


def example_cases():
    for desired in sorted(cli.EXAMPLES.glob("*/desired*.yaml")):
        for live in sorted(desired.parent.glob("live*.yaml")):
            name = f"examples/{desired.parent.name}/{live.stem}/{desired.stem}"
            yield name, (desired.parent, live.name, ["preview", "-f", desired.name])


FOLDERS = {
    f"{path.parent.parent.name}/{path.parent.name}": folder_case(path.parent)
    for path in sorted(DATA.glob("*/*/expected.json"))
} | dict(example_cases())


def hidden(found, kind):
    return [obj for obj in found if str(objects.group_kind(obj)) != kind]


def passes_by_hiding(command, found, folder, assumable=()):
    """Each kind whose hiding gives exit code 0, with the way in which it was hidden."""

    def code(live, *flags):
        return cli.run(*command, *flags, "--live", live).returncode

    whole, file = clusters.snapshot(folder / "whole.json", found), folder / "less.json"
    # What passes the strict gate passes the lenient one too.
    gates = [()] if "--fail-on" in command else [("--fail-on", "downtime"), ()]
    flags = next((flags for flags in gates if code(whole, *flags) in (1, 3)), None)
    if flags is None:
        return []
    present, passing = sorted(clusters.kinds_in(found)), []
    for kinds in (*([kind] for kind in present), sorted(clusters.BUILT_IN - set(present))):
        if code(clusters.snapshot(file, found, refused=kinds), *flags) == 0:
            passing.append((kinds, "refused", flags))
    for kind in (kind for kind in present if kind.partition(".")[0] not in assumable):
        if (rest := hidden(found, kind)) and code(cli.save(file, *rest), *flags) == 0:
            passing.append((kind, "left out of `kubectl get`", flags))
    return passing


@pytest.mark.parametrize("name", [name for name, change in changes.ALL.items() if change.code])
def test_for_each_rule(name, tmp_path):
    change = changes.ALL[name]
    found = passes_by_hiding(change.command(tmp_path), change.cluster, tmp_path, change.assumable)
    assert found == []


@pytest.mark.parametrize("name", FOLDERS)
def test_for_each_real_case(name, tmp_path, monkeypatch):
    folder, live, command = FOLDERS[name]
    monkeypatch.chdir(folder)
    found = [document.obj for document in manifests.read([live])]
    assert passes_by_hiding(command, found, tmp_path) == []


def test_the_documented_dump_lacks_the_service_that_needs_a_label(tmp_path):
    change = changes.ALL["traffic: the pods drop a label that a Service needs"]
    kinds = ("Deployment", "ReplicaSet", "Pod", "ConfigMap")
    dump = cli.save(tmp_path / "dump.json", *(o for o in change.cluster if o["kind"] in kinds))
    result = cli.run(*change.command(tmp_path), "--live", dump)
    assert (result.returncode, "rollsafe snapshot" in result.stdout) == (1, True)


@pytest.mark.parametrize("file", sorted(DATA.glob("syncs/*.json")), ids=lambda file: file.stem)
def test_for_each_sync(file, tmp_path):
    case = json.loads(file.read_text())
    (tmp_path / "new.yaml").write_text(case["desired"])
    command = ["preview", "-n", case["namespace"], "-f", tmp_path / "new.yaml"]
    assert passes_by_hiding(command, case["live"], tmp_path) == []

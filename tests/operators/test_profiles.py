import re

import pytest

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.server import storage
from kubectl_rollsafe.operators.profiles import catalog
from tests.support import cli, incidents
from tests.support.builders import custom, owned, placed

HEAD = "apiVersion: rollsafe/v1\nkind: Profile\nname: lighthouse\n"
LIGHTHOUSE = f"""{HEAD}
match:
  - owner: Lighthouse.example.com
compare: three-way
annotation: example.com/sent
kinds:
  Pod:
    pairBy: [keeper]
    write: recreate
    ignore: [spec.nodeSelector]
"""


def keeper(name, image="keeper:1", **spec):
    metadata = {"generateName": "keeper-", "labels": {"keeper": name}}
    spec = {"containers": [{"name": "keeper", "image": image}], **spec}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    return placed(owned(pod, custom({}, "Lighthouse")))


def running(pod, **edits):
    pod = incidents.recorded(pod, "example.com/sent")
    pod = objects.with_value(pod, ("metadata", "name"), f"keeper-{objects.labels(pod)['keeper']}")
    return storage.create({**pod, "spec": pod["spec"] | edits})


def test_an_operator_is_described_by_a_profile_file_alone(tmp_path):
    profile = tmp_path / "lighthouse.yaml"
    profile.write_text(LIGHTHOUSE)
    live = [
        running(keeper("same")),
        running(keeper("upgraded")),
        running(keeper("fought", hostname="mine"), hostname="admissions"),
        running(keeper("exempt", nodeSelector={"a": "mine"}), nodeSelector={"a": "admissions"}),
    ]
    desired = [
        keeper("same"),
        keeper("upgraded", "keeper:2"),
        keeper("fought", hostname="mine"),
        keeper("exempt", nodeSelector={"a": "mine"}),
    ]
    flags = ["--live", cli.save(tmp_path / "live.json", *live), "--profile", profile]
    answer = cli.answer("preview", *flags, "-f", cli.save(tmp_path / "desired.json", *desired))
    assert answer.outcomes == {
        "pod/keeper-same": "none",
        "pod/keeper-upgraded": "restart",
        "pod/keeper-fought": "loop",
        "pod/keeper-exempt": "none",
    }
    fights = [i["name"] for i in cli.answer("inspect", *flags).items if i["findings"]]
    assert fights == ["keeper-fought"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"{HEAD}compair: always", "compair is not a key; valid keys: .*compare"),
        (f"{HEAD}write: push", "write cannot be 'push'; valid choices: client-apply, server-apply"),
        (f"{HEAD}kinds: {{Pod: {{compare: no}}}}", r"kinds\.Pod\.compare cannot be False"),
        (f"{HEAD}kinds: {{Pod: {{match: []}}}}", r"kinds\.Pod\.match is not a key"),
        (f"{HEAD}kinds: [Pod]", "kinds must be a map"),
        (f"{HEAD}compare: intent", "annotation is needed"),
        (f"{HEAD}compare: hash", "hashes must start with"),
        (f"{HEAD}hashes: [{{recipe: md5, path: a}}]", r"hashes\[0\]\.recipe .*openstack-podspec"),
        (f"{HEAD}hashes: [{{holder: owner}}]", r"hashes\[0\]\.path is missing"),
        (f"{HEAD}ignore: ['a..b']", r"ignore\[0\] is not valid"),
        (f"{HEAD}ignore: spec", "ignore must be a list"),
        (f"{HEAD}match: [{{}}]", r"match\[0\] is empty"),
        (f"{HEAD}compareOptions: [IgnoreAll]", "IgnoreStatusFields"),
        (f"{HEAD}harmlessCalls: [0]", r"harmlessCalls\[0\] cannot be 0; .*1 to 65535, dns, exec"),
        (f"{HEAD}harmlessCalls: [exec, 65536]", r"harmlessCalls\[1\] cannot be 65536"),
        (f"{HEAD}harmlessCalls: ['80']", r"harmlessCalls\[0\] cannot be '80'"),
        (f"{HEAD}harmlessCalls: [true]", r"harmlessCalls\[0\] cannot be True"),
        (f"{HEAD}restartStamps: [1]", r"restartStamps\[0\] must be a string"),
        (f"{HEAD}restartsBy: hash", "restartsBy must be template, or a map with record"),
        (f"{HEAD}restartsBy: {{record: {{holds: pod}}}}", r"record\.path is missing"),
        (f"{HEAD}restartsBy: {{record: {{path: a, fields: [b]}}}}", "holds must be pod-spec"),
        (
            f"{HEAD}restartsBy: {{record: {{path: a}}, podState: {{path: a, values: []}}}}",
            "keep the one",
        ),
        (f"{HEAD}holdsPods: spec.pods", "holdsPods needs a restartsBy with a record"),
        (f"{HEAD}rollout: podset", "valid choices: kubernetes, instanceset, unmodelled"),
        (f"{HEAD}extends: nobody", "valid choices: .*koperator"),
        (
            HEAD.replace("v1", "v2"),
            "apiVersion cannot be 'rollsafe/v2'; valid choices: rollsafe/v1",
        ),
        ("kind: Profile", "apiVersion is missing"),
        ("[]", "not a profile; .*`kind: Profile`"),
        ("", "one YAML document"),
    ],
)
def test_a_bad_profile_is_refused_with_its_file_key_and_choices(tmp_path, text, said):
    profile = tmp_path / "mine.yaml"
    profile.write_text(text)
    done = cli.run("inspect", "--live", incidents.VECTOR / "live.yaml", "--profile", profile)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert re.search(rf"mine\.yaml: .*{said}", done.stderr)


def test_a_profile_changes_only_what_it_names_in_the_one_it_extends():
    document = {"apiVersion": "rollsafe/v1", "kind": "Profile", "name": "mine"}
    document |= {"extends": "koperator-intent", "kinds": {"Pod": {"pairBy": ["brokerId"]}}}
    behaviour = catalog.from_document(document, "mine").behaviour({"kind": "Pod"})
    assert (behaviour.pair_by, behaviour.compare, behaviour.write) == (
        ("brokerId",),
        "intent",
        "recreate",
    )


def test_a_kind_can_have_its_own_harmless_calls():
    document = {"apiVersion": "rollsafe/v1", "kind": "Profile", "name": "mine"}
    document |= {"extends": "rabbitmq", "kinds": {"Pod": {"harmlessCalls": [65535, "exec"]}}}
    profile = catalog.from_document(document, "mine")
    pod, other = (profile.behaviour({"kind": kind}) for kind in ("Pod", "StatefulSet"))
    assert (pod.harmless_calls, other.harmless_calls) == ((65535, "exec"), (15672, 15671, "exec"))
    assert pod.restart_stamps == ("rabbitmq.com/lastRestartAt",)


def test_flags_beat_the_profile():
    folder = incidents.KOPERATOR
    flags = ("--live", folder / "live.yaml", "-f", folder / "desired.yaml", "--compare", "intent")
    item = cli.answer("preview", *flags).item("pod/kafka-2-")
    assert (item["profile"], item["compare"], item["outcome"]) == ("koperator", "intent", "restart")

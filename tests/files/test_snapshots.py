import pytest

from kubectl_rollsafe.errors import Gap, InputError
from kubectl_rollsafe.files import snapshots
from kubectl_rollsafe.files.snapshots import Header, Snapshot
from kubectl_rollsafe.kube.objects import GroupKind

HEADER = Header("v1.31.4-eks", "context a", "now", ("db",), ("Pod",), (Gap("Secret", "no"),), "s")
CONFIG = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {"name": "a"},
    "data": {"k": "é\n😀"},
}


def test_what_is_written_is_read_back(tmp_path):
    snapshots.write(Snapshot(HEADER, [CONFIG]), tmp_path / "s")
    assert snapshots.read(str(tmp_path / "s")) == Snapshot(HEADER, [CONFIG])
    assert HEADER.minor == 31


def test_absence_is_proved_only_for_listed_kinds_in_scope():
    questions = (("Pod", "db"), ("Pod", "web"), ("Secret", "db"))
    assert [HEADER.lists(GroupKind("", k), n) for k, n in questions] == [True, False, False]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"version": 2}, "upgrade kubectl rollsafe"),
        ({"version": True}, "rollsafe.version must be a whole number"),
        ({"version": 0}, "not the version"),
        ("1", "rollsafe must be a map"),
        ({"version": 1, "kinds": "Pod"}, "rollsafe.kinds must be a list; take the snapshot again"),
        ({"version": 1, "unseen": ["Secret"]}, r"rollsafe.unseen\[0\] must be a map"),
    ],
)
def test_an_unusable_header_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        snapshots.header({"rollsafe": fields}, "file:1")


def test_a_plain_list_is_no_snapshot():
    assert snapshots.header({"kind": "List"}, "file:1") is None
    with pytest.raises(InputError, match="is not a snapshot"):
        snapshots.read("examples/vector-volume-order/live.yaml")

import gzip

import pytest

from kubectl_rollsafe.errors import Gap, InputError
from kubectl_rollsafe.files import snapshots
from kubectl_rollsafe.files.manifests import limits
from kubectl_rollsafe.files.snapshots import Header, Snapshot
from kubectl_rollsafe.kube.objects import GroupKind
from tests.support import builders, cli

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


def test_a_name_that_ends_in_gz_is_compressed_and_any_flag_reads_it(tmp_path):
    plain, packed = tmp_path / "s.json", tmp_path / "s.json.gz"
    live = cli.save(tmp_path / "live.json", builders.applied(builders.workload()))
    for path in plain, packed:
        assert cli.run("snapshot", "--live", live, "--with-secrets", "--to", path).returncode == 0
    assert gzip.decompress(packed.read_bytes()) == plain.read_bytes()
    unpacked, direct = (cli.answer("verify", path, "--live", path) for path in (plain, packed))
    assert direct.items == unpacked.items != []

    packed.write_bytes(packed.read_bytes()[:-9])
    with pytest.raises(InputError, match="gzip file is damaged or cut short"):
        snapshots.read(str(packed))


def test_a_small_gzip_file_cannot_unpack_beyond_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1 << 20)
    (tmp_path / "s.gz").write_bytes(gzip.compress(b" " * (3 << 20)))
    with pytest.raises(InputError, match="larger than the limit"):
        snapshots.read(str(tmp_path / "s.gz"))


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

import io
import json
import random
import re

import pytest

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.files.manifests import limits
from tests.files.manifests.oracle import HEAD

POD = "apiVersion: v1\nkind: Pod\n"


@pytest.fixture
def read(monkeypatch):
    def from_stdin(content):
        data = content if isinstance(content, bytes) else content.encode()
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        return manifests.read(["-"])

    return from_stdin


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "stdin: the input is empty"),
        ("---\n# nothing\n", "stdin: the input is empty"),
        (f"{HEAD}---\n\nmetadata: {{}}\n", "stdin:6: the object has no apiVersion and no kind"),
        (f"{HEAD}---\n{HEAD}a: 'b\nc: d\n", "stdin:8: invalid YAML: found unexpected end"),
        (f"{HEAD}a: b\nc\nd: e\n", "stdin:5: invalid YAML: could not find expected ':'"),
        (f"{HEAD}a:\n\tb: c\n", "stdin:5: invalid YAML: found character that cannot start any"),
        (f"{HEAD}a: {{{{ .Values.a }}}}\n", "stdin:4: a map or list is used as a key (is this an"),
        (f"{HEAD}\na: \x00\n", "stdin:5: not YAML text"),
        (f"{HEAD}--- a: b\n", "stdin:4: only a comment may follow"),
        ('\n{"a": 1,\n"b" 2]', "stdin:3: invalid JSON: expecting ':' delimiter"),
        ("Error: chart not found", "stdin: the command that wrote this failed"),
        (
            f"```yaml\n{HEAD}```",
            "stdin:1: invalid YAML: found character that cannot start any token",
        ),
        ("kind:\xa0Pod", "stdin:1: expected a Kubernetes object, found text with a no-break"),
        ("// a pod\n{}", "stdin:1: expected a Kubernetes object, found a comment"),
        (f"{HEAD}...\n{HEAD}", "stdin:4: kubectl ignores the text from here on"),
        (POD + "metadata: {continue: a}\nitems: []", "stdin:1: this is one page of a longer list"),
        ("hello", "stdin:1: expected a Kubernetes object, found a single value"),
        (POD, "stdin:1: the object has no metadata.name"),
        ("apiVersion: 1\nkind: Pod", "stdin:1: apiVersion must be"),
        ("apiVersion: v1\nkind: [Pod]", "stdin:1: kind must be a string"),
        (POD + "metadata: []", "stdin:1: metadata must be a map"),
        (POD + "metadata: {name: 123}", "stdin:1: metadata.name must be a string"),
        (POD + "metadata: {name: a, namespace: no}", "stdin:1: metadata.namespace must be"),
        (POD + "metadata: {name: a, labels: [a]}", "stdin:1: metadata.labels must be a map"),
        (POD + "metadata: {name: a, annotations: {a: 1}}", "stdin:1: metadata.annotations must"),
        (POD + "metadata: {name: a, ownerReferences: [a]}", "stdin:1: metadata.ownerReferences"),
        (POD + "metadata: {name: a, ownerReferences: [{kind: }]}", "stdin:1: metadata.ownerRef"),
        ("apiVersion: v1\nkind: List\nitems: {}", "stdin:1: items must be a list"),
        ("apiVersion: v1\nkind: List\nitems:\n\n- a: b", "stdin:5: the object has no kind"),
        ('{"apiVersion": "v1", "kind": "List", "items": [1]}', "stdin:1 items[0]: expected a"),
    ],
)
def test_names_the_place_and_the_cause(read, text, message):
    with pytest.raises(InputError, match=f"^{re.escape(message)}"):
        read(text)


def test_origins_and_list_fields(read):
    item = "- apiVersion: v1\n  kind: Pod\n  metadata: {name: a}\n"
    found = read(f"# one\n{HEAD}---\napiVersion: v1\nkind: List\nnote: b\nitems:\n{item}{item}")
    assert [document.origin for document in found] == ["stdin:2", "stdin:10", "stdin:13"]
    assert found[0].list_metadata is None
    assert found[1].list_metadata == {"apiVersion": "v1", "kind": "List", "note": "b"}


def test_an_empty_list_is_valid(read):
    assert read("apiVersion: v1\nkind: List\nitems: []\n") == []


def test_text_from_elsewhere_may_be_empty():
    assert manifests.from_text("---\n# Source: a.yaml\n", "release a") == []
    assert manifests.from_text(f"---\n{HEAD}", "release a")[0].origin == "release a:2"


def test_unusable_sources(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "a.yaml").write_text(HEAD)
    for sources, message in [
        ([str(tmp_path / "gone.yaml")], "gone.yaml: no such file"),
        ([str(tmp_path)], "-R reads subfolders"),
        (["https://example.com/a.yaml"], "URLs are not read"),
        (["-", "-"], "only once"),
        ([""], "a file name is empty"),
    ]:
        with pytest.raises(InputError, match=message):
            manifests.read(sources)


def test_aliases_share_nothing():
    [value] = manifests.load_yaml("a: &x {b: [1]}\nc: *x\nd: {<<: *x}", "text")
    value["a"]["b"].append(2)
    assert value["c"] == value["d"] == {"b": [1]}


def test_file_size_limit(read, tmp_path, monkeypatch):
    with (tmp_path / "huge.yaml").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit of 512 MiB"):
        manifests.read([str(tmp_path)])
    monkeypatch.setattr(limits, "FILE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="stdin: larger than the limit"):
        read(HEAD + "#" * (1 << 20))


@pytest.mark.parametrize("form", ['{"a": %s}', "a: %s", '{"a": 1}{"a": 1}{"a": %s}'])
def test_nesting_limit(form):
    def nested(depth):
        return form % ("[" * (depth - 1) + "]" * (depth - 1))

    assert manifests.load_yaml(nested(limits.DEPTH), "text")
    for depth in (limits.DEPTH + 1, 200_000):
        with pytest.raises(InputError, match="text:1: maps and lists are nested more than 100"):
            manifests.load_yaml(nested(depth), "text")


@pytest.mark.parametrize(
    ("first", "width", "levels", "message"),
    [
        ("x", 9, 30, "more than 1,000,000 values"),
        ("x" * 100_000, 9, 5, "more than 64 MiB"),
        ("x", 1, 500, "nested more than 100"),
    ],
    ids=["values", "text", "depth"],
)
def test_alias_limits(first, width, levels, message):
    lines = [f"k{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * width)}]" for n in range(levels)]
    with pytest.raises(InputError, match=message):
        manifests.load_yaml("\n".join([f"k0: &a0 {first}", *lines]), "text")


def test_damaged_files_give_one_line_that_quotes_nothing(read):
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "a", "labels": {"hunter2": "hunter2"}, "ownerReferences": [{}]},
        "stringData": {"a": "hunter2", "b": "hunter2\nhunter2\n", "c": [1.5, "hunter2"]},
    }
    listed = {"apiVersion": "v1", "kind": "List", "items": [secret]}
    samples = [manifests.dump([secret, listed]).encode(), json.dumps(listed, indent=1).encode() * 3]
    junk = [*(bytes([b]) for b in b"\"'\\{}[]:,-*&!|>%#?\t\n\r \x00\xff"), b"\n---\n", b"<<: "]
    junk += [
        b"!!int ",
        b"!!binary ",
        b"&a ",
        b"*a ",
        b"\\ud800",
        b"NaN",
        b"9" * 5000,
        b"\xe2\x80\xa8",
    ]
    rng = random.Random(7)
    refused = 0
    for _ in range(4000):
        data = bytearray(rng.choice(samples))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            data[at : at + rng.choice([0, 0, 1, 9])] = rng.choice(junk)
        try:
            json.dumps(
                [d.obj for d in read(bytes(data))], allow_nan=False, ensure_ascii=False
            ).encode()
        except InputError as error:
            refused += 1
            assert re.fullmatch(r"stdin:\d+[ :][^\n]{10,150}", str(error))
            assert "hunt" not in str(error)
    assert 1000 < refused < 3900


def test_a_no_break_space_after_a_key_is_named_on_its_own_line():
    with pytest.raises(InputError, match=r"text:2: .*no-break space"):
        manifests.load_yaml("a:\n  b:\xa0c\n  d: e\n", "text")

import json
import random
from pathlib import Path

import pytest

from tests.files.manifests.oracle import HEAD, REFUSED, kubectl_reads, we_read

JSON = '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}%s}'
ITEM = "{apiVersion: v1, kind: Pod, metadata: {name: a}}"
WORDS = """2024-01-02 2024-01-02T03:04:05Z 2024-13-45 0o644 0O17 089 0644 0X1F 0x1F -0x1f 0b101 0b-1
    -0b11 1_000 1__0 _1 0_8 1e3 1.0e3 -.5 .5 .5_0 ._5 1234e56 1e999 1e-999 1.0 5. -0 -0.0 +1
    1e20 1e21
    y n Y N yes No ON off oN True tRUE null Null ~ 12:30:45 22:22 = << 1.10 1.2.3 + . 0x 0x1p3 Inf
    9007199254740993 9007199254740993.0 9223372036854775807 9223372036854775808
    1152921504606846976.0
    -9223372036854775809 18446744073709551616 0xffffffffffffffff 0x1ffffffffffffffff
    07777777777777777777777777 1000000.0 0.00001 0.1 3.14159265358979 1e39 ٣"""

ACCEPTED = {
    "values": HEAD + "spec:\n" + "".join(f"- {word}\n" for word in WORDS.split()),
    "tags": HEAD
    + "spec: [!foo bar, !foo 1, ! 1, !!str 1, !!int '3', !!float 1, !!bool 'y', !!null '', "
    + "!!binary aGk=, !!binary /+8=, !!timestamp 2024-01-02, !!set {a: }, !thing [1]]\n",
    "keys": HEAD + "spec: {1: a, on: b, n: c, 0644: d, 1.50: e, .inf: f, '<<': g, 1e7: h}\n",
    "duplicate keys": HEAD + "spec: {a: {x: 1}, a: {z: 2}}\n",
    "merges": HEAD
    + "one: &one {a: 1, b: 1}\ntwo: &two {b: 2, c: 2}\nbefore: {a: 0, <<: *one}\n"
    + "after: {<<: *one, a: 0}\nboth: {<<: [*one, *two]}\ntwice: {<<: *one, <<: *two}\n"
    + "inline: {<<: {a: 1}}\n",
    "anchors": HEAD + "a: &x 1.0\nb: *x\nc: &x [&x k]\nd: *x\n*x : v\n&k e: 1\nf: *k\n",
    "empty documents": f"---\n---\n# nothing\n--- # here\n{HEAD}---\nnull\n---\n{HEAD}---",
    "document ends": f"{HEAD}...\n---\n{HEAD}...\n",
    "helm": f"---\n# Source: a/b.yaml\n{HEAD}\n---\n# Source: a/empty.yaml\n\n---\n{HEAD}",
    "no final newline": HEAD + "text: |\n  a\n  b",
    "kept newlines": f"{HEAD}text: |+\n  a\n\n\n---\n{HEAD}text: |+\n  a\n\n",
    "indented separator": HEAD + "text: |\n  a\n  ---\n  b\n",
    "crlf": f"{HEAD}text: |\n  a\n  b\n---\n{HEAD}text: |\n  c\n".replace("\n", "\r\n"),
    "tabs": HEAD + "spec:\t{a:\t1}\t# comment\n",
    "bom": f"\ufeff---\n{HEAD}",
    "bom after a separator": f"\ufeff{HEAD}---\n\ufeff{HEAD}",
    "utf-16": f"\ufeff{HEAD}text: é😀\r\n".encode("utf-16-le"),
    "utf-16 json": ("\ufeff" + JSON % "").encode("utf-16-be"),
    "invalid utf-8": HEAD.encode() + b"text: caf\xe9 \xf0\x9f!\n",
    "flow yaml": f"{ITEM}\n---\n{ITEM}\n",
    "list": f"apiVersion: v1\nkind: List\nitems:\n- {ITEM}\n- {ITEM}\n",
    "typed list": "apiVersion: apps/v1\nkind: DeploymentList\nitems: [{metadata: {name: a}}]\n",
    "empty lists": f"{HEAD}---\napiVersion: v1\nkind: List\nitems: []\n---\n{HEAD}items:\n",
    "generated name": "apiVersion: v1\nkind: Pod\nmetadata: {generateName: a-}\n",
    "json numbers": JSON % ', "n": [1.0, 1e3, 1.5, -0, 9223372036854775808, 9223372036854775807]',
    "json escapes": JSON % r', "s": ["\ud83d\ude00", "\ud83d", "\/", "\\ud83d"]',
    "concatenated json": JSON % "" + JSON % "" + "\n\t" + JSON % "",
    "json with separators": f"{JSON % ''}\n---\n{JSON % ''}\n",
    "json with a trailing comma": JSON % ",",
}
NOT_ACCEPTED = {
    "infinity": HEAD + "a: .inf\n",
    "nan through an alias": HEAD + "&x .nan : a\nb: *x\n",
    "null key": HEAD + "~: a\n",
    "template": HEAD + "a: {{ .Values.a }}\n",
    "content after a separator": f"--- {ITEM}\n",
    "four dashes": f"{HEAD}----\n{HEAD}",
    "directive": f"%YAML 1.1\n---\n{HEAD}",
    "alias across documents": f"{HEAD}a: &x 1\n---\n{HEAD}a: *x\n",
    "alias to itself": HEAD + "a: &x [*x]\n",
    "merge of a scalar": HEAD + "a: {<<: 1}\n",
    "merge of an aliased list": HEAD + "a: &x [{b: 1}]\nc: {<<: *x}\n",
    "wrong tag": HEAD + "a: !!int b\n",
    "control character": HEAD + "a: \x1b[0m\n",
    "tab indent": HEAD + "a:\n\tb: 1\n",
    "array": json.dumps([json.loads(JSON % "")]),
    "nested list": f"{{apiVersion: v1, kind: List, items: [{{apiVersion: v1, kind: List, items: [{ITEM}]}}]}}",  # noqa: E501
    "truncated json": (JSON % "")[:-1],
    "yaml after two json objects": f"{JSON % ''}{JSON % ''}\n---\n{HEAD}",
    "json overflow": JSON % "" * 2 + JSON % ', "n": 1e999',
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "input.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize("case", ACCEPTED)
def test_accepted(case, saved):
    path = saved(ACCEPTED[case])
    assert we_read(path) == kubectl_reads(path) != REFUSED


@pytest.mark.parametrize("case", NOT_ACCEPTED)
def test_refused(case, saved):
    path = saved(NOT_ACCEPTED[case])
    assert we_read(path) == kubectl_reads(path) == REFUSED


@pytest.mark.parametrize(
    "text",
    [
        f"{HEAD}...\n{HEAD}",
        f"{HEAD}---\n{HEAD}".replace("\n", "\r"),
        f"{ITEM}\n{ITEM}\n",
        f" {HEAD}".replace("\n", "\n ").rstrip(" ") + "spec: {}\n",
    ],
    ids=["after an end mark", "cr", "no separator", "less indented"],
)
def test_text_that_kubectl_drops_unseen_is_refused(text, saved):
    path = saved(text)
    assert we_read(path) == REFUSED
    assert kubectl_reads(path) in (we_read(saved(HEAD)), we_read(saved(ITEM)))


def number_like_words(seed, count):
    rng = random.Random(seed)
    parts = [*"00112789..__-+eExXoObBaf", "0x", "0b", "0o", "e+", "e-", "922337203685477580"]
    words = ("".join(rng.choices(parts, k=rng.randint(1, 6))) for _ in range(count))
    return [word for word in words if word != "-"]


def test_random_values(saved):
    path = saved(HEAD + "spec:\n" + "".join(f"- {w}\n" for w in number_like_words(1, 30_000)))
    assert we_read(path) == kubectl_reads(path) != REFUSED


def test_random_keys(saved):
    words = [word for word in number_like_words(2, 10_000) if "922" not in word]
    path = saved(HEAD + "spec:\n" + "".join(f"- {word}: a\n" for word in words))
    assert we_read(path) == kubectl_reads(path) != REFUSED


def test_the_examples():
    examples = Path(__file__).parents[3] / "examples" / "vector-volume-order"

    assert we_read(examples) == kubectl_reads(examples, "--show-managed-fields") != REFUSED


@pytest.mark.parametrize("recursive", [False, True])
def test_folders(tmp_path, recursive):
    names = [
        "b.yaml",
        "a.yml",
        "Z.json",
        ".hidden.yaml",
        "notes.txt",
        "c.YAML",
        "a/x.yaml",
        "a-b.yml",
    ]
    (tmp_path / "a").mkdir()
    (tmp_path / "empty.yaml").touch()
    for name in names:
        (tmp_path / name).write_text(f"{HEAD}file: {name}\n")
    flags = ["-R"] if recursive else []
    assert we_read(tmp_path, recursive) == kubectl_reads(tmp_path, *flags) != REFUSED
    assert we_read(tmp_path / "*.yml") == kubectl_reads(tmp_path / "*.yml") != REFUSED

import random

import yaml

from kubectl_rollsafe.files import manifests
from tests.files.manifests.oracle import exactly, kubectl_reads, we_read

WORDS = "y n on Off null ~ 1e3 0o644 089 0x1F 1_0 .5 .inf 12:30 2024-01-02 = << --- ... a é 😀"
PARTS = [
    *WORDS.split(),
    *"\n\n\n  \t\r:#-?*&!|>%@`'\"\\{}[],+.e019\x00\x1b\x7f\x85\xa0\u2028\ufeff",
]


def random_value(rng, depth):
    def text():
        return "".join(rng.choices(PARTS, k=rng.choice([0, 1, 1, 2, 3, 6])))

    shape = rng.random()
    if depth and shape < 0.3:
        return {text(): random_value(rng, depth - 1) for _ in range(rng.randint(0, 5))}
    if depth and shape < 0.5:
        return [random_value(rng, depth - 1) for _ in range(rng.randint(0, 5))]
    return text() if shape < 0.9 else rng.choice([None, True, 0, -(2**63), 0.5, 1e21, 1e-7])


def test_every_reader_reads_back_the_same(tmp_path):
    rng = random.Random(3)
    head = {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}}
    objects = [{**head, "spec": [random_value(rng, 3) for _ in range(8)]} for _ in range(400)]
    path = tmp_path / "dump.yaml"
    path.write_bytes(manifests.dump(objects).encode())
    assert we_read(path) == exactly(objects)
    assert kubectl_reads(path) == exactly(objects)
    assert exactly(list(yaml.load_all(path.read_bytes(), yaml.CSafeLoader))) == exactly(objects)


def test_layout():
    shared = {"z": "y", "a": ["089", "100m"]}
    long = "word " * 40 + "end"
    assert manifests.dump([{"one": shared, "two": shared}, {"text": "a\nb\n", "long": long}]) == (
        'one:\n  z: "y"\n  a:\n  - "089"\n  - 100m\n'
        'two:\n  z: "y"\n  a:\n  - "089"\n  - 100m\n'
        f"---\ntext: |\n  a\n  b\nlong: {long}\n"
    )


def test_nothing_gives_no_text():
    assert manifests.dump([]) == ""

import pytest

from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.kube import configfiles, configsections


def filled(file, text, source):
    def read(content):
        return configfiles.read(file, content, lambda yaml: manifests.load_yaml(yaml, file))

    return configsections.filled(text, source, "hosts", read, lambda one: manifests.dump([one]))


@pytest.mark.parametrize(
    ("file", "text", "source", "expected"),
    [
        (
            "c.yaml",
            "a: 2 # new",
            "hosts:\n- on\n- 010\nb: 1\n",
            "a: 2 # new\nhosts:\n- on\n- 010\n",
        ),
        ("c.yaml", "a: 2\n", "b: &b [x]\nhosts: *b\n", "a: 2\nhosts:\n- x\n"),
        ("c.yaml", "", '{"hosts": ["x"]}', "hosts:\n- x\n"),
        ("c.json", '{"a": 2.50}', '{"hosts": ["x"]}', '{"a": 2.50,"hosts": ["x"]}'),
        ("c.json", '{\n  "a": 2\n}\n', '{"hosts": 1}', '{\n  "a": 2,\n  "hosts": 1\n}\n'),
        ("c.json", "{}", '{"hosts": 1}', '{"hosts": 1}'),
        (
            "c.toml",
            "[a]\nx = 2\n",
            "[[hosts]]\nn = 1\n[a]\nx = 1\n[hosts.tls]\non = true\n",
            "[a]\nx = 2\n[[hosts]]\nn = 1\n[hosts.tls]\non = true\n",
        ),
        ("c.toml", "[a]\n", "hosts = [\n  1,\n]\nb = 1\n", "hosts = [\n  1,\n]\n[a]\n"),
        ("my.cnf", "[a]\nx=2\n", "[hosts]\nflag\n[hosts2]\n", "[a]\nx=2\n[hosts]\nflag\n"),
        ("c.properties", "a=2\n", "hosts=x,\\\n  y\nhosts.b=1\n", "a=2\nhosts=x,\\\n  y\n"),
        ("c.json", '{"a": ', '{"hosts": 1}', None),
        ("c.yaml", "a: 1\n---\nb: 1\n", "hosts: 1\n", None),
    ],
)
def test_section_is_added_and_the_rest_stays_as_written(file, text, source, expected):
    assert filled(file, text, source) == expected

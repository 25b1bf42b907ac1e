import random

import pytest

from kubectl_rollsafe.kube import gotypes, paths, roundtrip
from tools.patchcheck import samples


@pytest.mark.parametrize(("minor", "metadata"), [(33, {"creationTimestamp": None}), (34, {})])
def test_an_unset_creation_time_is_null_until_1_34(minor, metadata):
    template = roundtrip.through({}, gotypes.named("PodTemplateSpec", minor))
    assert template == {"metadata": metadata, "spec": {"containers": None}}


def test_a_field_that_the_table_lacks_is_kept():
    container = {"future": {"size": "1024Mi", "off": False}, "name": "app", "tty": False}
    assert roundtrip.through(container, gotypes.named("Container")) == {
        "name": "app",
        "resources": {},
        "future": {"size": "1024Mi", "off": False},
    }


@pytest.mark.parametrize(
    ("container", "message"),
    [
        ({"env": [{}, {"value": 5432}]}, "env[1].value: expected a string, found a number"),
        ({"args": "secret"}, "args: expected a list, found a string"),
        ({"tty": 1}, "tty: expected a boolean, found a number"),
        (
            {"ports": [{"hostPort": True}]},
            "ports[0].hostPort: expected an integer, found a boolean",
        ),
        ({"ports": [{"hostPort": 2**31}]}, "ports[0].hostPort: the number does not fit in 32 bits"),
        ({"resources": {"limits": {"a/b": "1GB"}}}, 'resources.limits["a/b"]: a quantity is'),
    ],
)
def test_a_wrong_type_is_named_with_its_place(container, message):
    with pytest.raises(roundtrip.DecodeError) as raised:
        roundtrip.through(container, gotypes.named("Container"))
    assert str(raised.value).startswith(message)


@pytest.mark.parametrize("value", ["hunter2", "hunter2==", "YQ", "YWJj====", "hünter22"])
def test_bad_base64_is_refused_without_showing_it(value):
    with pytest.raises(roundtrip.DecodeError, match=r"^data.key: the string is not base64$"):
        roundtrip.through({"data": {"key": value}}, gotypes.named("Secret"))


def test_any_json_in_any_field_is_decoded_or_refused_at_that_field():
    rng = random.Random(2)
    refusals = 0
    for name in (
        "ObjectMeta",
        "PodSpec",
        "Container",
        "HTTPGetAction",
        "Secret",
        "EmptyDirVolumeSource",
    ):
        gotype = gotypes.named(name)
        for field in list(gotype.fields) * 20:
            try:
                roundtrip.through({field: samples.plain_json(rng, rng.randrange(3))}, gotype)
            except roundtrip.DecodeError as error:
                refusals += 1
                assert paths.covers((field,), error.path)
    assert refusals > 1000

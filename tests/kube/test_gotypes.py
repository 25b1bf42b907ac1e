import pytest

from kubectl_rollsafe.kube import gotypes


def test_a_field_exists_from_the_minor_that_added_it():
    having = [m for m in gotypes.MINORS if "resources" in gotypes.named("PodSpec", m).fields]
    assert having == list(range(32, gotypes.MINORS[-1] + 1))


@pytest.mark.parametrize(("asked", "given"), [(None, 36), (12, 29), (99, 36), (31, 31)])
def test_a_minor_outside_the_table_is_the_nearest(asked, given):
    assert gotypes.named("PodSpec", asked) is gotypes.named("PodSpec", given)


@pytest.mark.parametrize(
    ("api_version", "kind", "name"),
    [
        ("v1", "Pod", "v1.Pod"),
        ("autoscaling/v2", "HorizontalPodAutoscaler", "v2.HorizontalPodAutoscaler"),
        ("apiextensions.k8s.io/v1", "CustomResourceDefinition", "v1.CustomResourceDefinition"),
        ("apiregistration.k8s.io/v1", "APIService", "v1.APIService"),
        ("resource.k8s.io/v1", "DeviceClass", "v1.DeviceClass"),
    ],
)
def test_built_in_kinds_have_a_type(api_version, kind, name):
    assert gotypes.of({"apiVersion": api_version, "kind": kind}, 29).name == name


@pytest.mark.parametrize("api_version", ["apps.kruise.io/v1", "apps/v1beta1", "v1", None])
def test_a_namesake_of_a_built_in_kind_has_none(api_version):
    assert gotypes.of({"apiVersion": api_version, "kind": "StatefulSet"}) is None


def test_inlined_structs_are_flattened_in_place():
    volume = gotypes.named("Volume")
    assert [field.go_name for field in volume.declared] == ["Name", "VolumeSource"]
    assert list(volume.fields)[:3] == ["name", "hostPath", "emptyDir"]


@pytest.mark.parametrize("minor", gotypes.MINORS)
@pytest.mark.parametrize(
    ("owner", "name", "list_type", "keys"),
    [
        ("Container", "ports", "map", ("containerPort", "protocol")),
        ("Container", "env", "map", ("name",)),
        ("Container", "args", "atomic", ()),
        ("ObjectMeta", "finalizers", "set", ()),
    ],
)
def test_list_types(minor, owner, name, list_type, keys):
    field = gotypes.named(owner, minor).fields[name]
    assert (field.list_type, field.list_keys) == (list_type, keys)


def test_markers_on_fields_and_on_types():
    assert gotypes.named("ContainerPort").fields["protocol"].default == "TCP"
    assert gotypes.named("PodSpec").fields["nodeSelector"].atomic
    assert gotypes.named("DeploymentSpec").fields["selector"].atomic
    assert not gotypes.named("ObjectMeta").fields["labels"].atomic

import pytest

from kubectl_rollsafe.kube import admissionchecks

IN_GROUPS = "in request.userInfo.groups"


@pytest.mark.parametrize(
    ("expressions", "spares"),
    [
        ([f"'developers' {IN_GROUPS}"], True),
        ([f'has(request.userInfo.groups) && "developers" {IN_GROUPS}'], True),
        (["true", f"'developers' {IN_GROUPS}\n"], True),
        ([], False),
        ([f"'system:serviceaccounts' {IN_GROUPS}"], False),
        ([f"!('developers' {IN_GROUPS})"], False),
        ([f"'developers' {IN_GROUPS} || true"], False),
        ([f"'developers' {IN_GROUPS} == false"], False),
    ],
)
def test_only_a_condition_that_needs_a_group_of_people_spares_controllers(expressions, spares):
    hook = {"name": "guard", "matchConditions": [{"expression": each} for each in expressions]}

    (check,) = admissionchecks.of_webhooks({"webhooks": [hook]})

    assert check.spares_controllers == spares

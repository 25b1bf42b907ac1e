"""The roles in examples/rbac."""

import pytest

from tests.support import roles, widget_operator, widgets


@pytest.fixture
def kubeconfig(plane, namespace, tmp_path):
    with roles.bound(plane, namespace, tmp_path / "kubeconfig") as path:
        yield path


def test_the_roles_allow_no_more_than_they_say(plane, namespace, tmp_path, kubeconfig):
    widgets.Widgets(plane, namespace, tmp_path, web=widgets.DEPLOYMENT)
    label = ("label", "--overwrite", "deployment/web", "a=b")
    status = (
        "patch",
        f"widget.{widget_operator.GROUP}/web",
        "--subresource=status",
        "--type=merge",
        '-p={"status":{"a":1}}',
    )
    create = ("run", "another", "--image=app")

    def refusal(context, *words):
        flags = ("--context", context, "-n", namespace)
        return plane.kubectl(*words, *flags, check=False, env={"KUBECONFIG": kubeconfig}).stderr

    for write in label, status, create:
        assert 'User "read" cannot' in refusal("read", *write, "--dry-run=server")
        assert refusal("dry-run", *write, "--dry-run=server") == ""
        assert "may only dry-run" in refusal("dry-run", *write)
    assert refusal("backfill", *label) == refusal("backfill", *status) == ""
    assert 'User "backfill" cannot' in refusal("backfill", *create)

"""Who counts as the writer of an object that a controller has filled in."""

from tests.support import cli


def test_a_token_secret_is_not_taken_for_the_controllers(tmp_path):
    account, uid = (f"kubernetes.io/service-account.{part}" for part in ("name", "uid"))
    metadata = {"name": "token", "namespace": "apps", "annotations": {account: "operator"}}
    shipped = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata}
    shipped["type"] = "kubernetes.io/service-account-token"

    def entry(manager, operation, annotation, fields):
        owned = {"f:metadata": {"f:annotations": {f"f:{annotation}": {}}}, **fields}
        head = {"manager": manager, "operation": operation, "apiVersion": "v1"}
        return {**head, "fieldsType": "FieldsV1", "fieldsV1": owned}

    managers = [
        entry("kubectl", "Apply", account, {"f:type": {}}),
        entry("kube-controller-manager", "Update", uid, {"f:data": {".": {}, "f:token": {}}}),
    ]
    filled = {"annotations": {account: "operator", uid: "1"}, "managedFields": managers}
    live = {**shipped, "metadata": metadata | filled, "data": {"token": "dG9rZW4="}}
    files = cli.save(tmp_path / "live.json", live), cli.save(tmp_path / "new.json", shipped)

    item = cli.answer("preview", "--live", files[0], "-f", files[1]).item()

    assert (item["outcome"], item["write"]) == ("none", "server-apply")

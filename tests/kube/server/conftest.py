"""A real API server is the oracle: each write goes to it as a dry run, and to our model."""

import json
import os
import re

import pytest

from kubectl_rollsafe.kube import differences, fieldsets, objects, paths, podspecs
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.server import apply, storage
from tests.differential import fields

APPLY = "application/apply-patch+yaml"


class Oracle:
    """Each check asserts that both agree, and returns our stored object or our refusal."""

    def __init__(self, plane, namespace):
        self.plane = plane
        self.namespace = namespace
        self.crd = None

    @property
    def options(self):
        return {"minor": self.plane.minor, "crd": self.crd}

    def url(self, obj, named=True):
        kind = f"{obj['kind']}.{objects.group_kind(obj).group}"
        preferred = self.plane.path(kind, self.namespace, objects.name(obj) if named else None)
        return re.sub(r"^/apis/[^/]+/[^/]+", f"/apis/{obj['apiVersion']}", preferred)

    def read(self, obj):
        return self.plane.must("GET", self.url(obj))

    def create(self, obj):
        self.plane.must("POST", self.url(obj, named=False) + "?fieldManager=creator", obj)
        return self.read(obj)

    def apply(self, obj, manager):
        url = f"{self.url(obj)}?fieldManager={manager}&force=true"
        return self.plane.request("PATCH", url, obj, APPLY)[0] < 300

    def check_create(self, body, ignore=()):
        status, real = self.plane.request("POST", self.url(body, named=False) + "?dryRun=All", body)
        drawn = [("metadata", name) for name in ("uid", "creationTimestamp", "generation")]
        ignore = [*drawn, ("metadata", "namespace"), ("status",), *ignore]
        return self.agree(status, real, lambda: storage.create(body, **self.options), ignore)

    def check_update(self, body, ignore=()):
        live, status, real = self.dry_run("PUT", "", body, None)
        return self.agree(status, real, lambda: storage.update(live, body, **self.options), ignore)

    def check_apply(self, config, manager, force):
        query = f"&fieldManager={manager}&force={str(force).lower()}"
        live, status, real = self.dry_run("PATCH", query, config, APPLY)

        def ours():
            body = apply.merge(live, config, manager=manager, force=force, **self.options)
            return storage.update(live, body, **self.options)

        result = self.agree(status, real, ours, ())
        if status == 409:
            assert len(result.causes) == len(real["details"]["causes"]), real["message"]
            assert all(f'"{cause.manager}"' in real["message"] for cause in result.causes)
        elif status < 300:
            assert ownership(result) == ownership(real)
        return result

    def dry_run(self, method, query, body, content_type):
        """Tries again if a controller wrote to the object meanwhile."""
        while True:
            live = self.read(body)
            version = live["metadata"]["resourceVersion"]
            sent = body
            if method == "PUT":
                sent = objects.with_value(body, ("metadata", "resourceVersion"), version)
            url = f"{self.url(body)}?dryRun=All{query}"
            status, real = self.plane.request(method, url, sent, content_type)
            if self.read(body)["metadata"]["resourceVersion"] == version:
                return live, status, real

    def agree(self, status, real, model, ignore):
        try:
            ours = model()
        except RefusedError as refusal:
            assert status >= 400, f"we refuse what the server accepts: {refusal}"
            assert refusal.causes
            return refusal
        assert status < 300, f"we accept what the server refuses: {real['message'][:600]}"
        if not (self.crd or podspecs.template(real)):
            # Some minor kinds count an empty list as a change. Nothing depends on that.
            ignore = [*ignore, ("metadata", "generation")]
        left, right = with_fixed_token_volume(real), ours
        for path in (("metadata", "managedFields"), ("metadata", "resourceVersion"), *ignore):
            left, right = paths.remove(left, path), paths.remove(right, path)
        found = differences.between(left, with_fixed_token_volume(right), None)
        assert [(paths.render(c.path), c.before, c.after) for c in found] == []
        return ours


def with_fixed_token_volume(obj):
    return json.loads(re.sub(r"kube-api-access-\w{5}", "kube-api-access", json.dumps(obj)))


def ownership(obj):
    return {
        (entry["manager"], entry["operation"], entry.get("subresource"), field)
        for entry in fieldsets.entries(obj)
        for field in fieldsets.decode(entry)
    }


@pytest.fixture(scope="session")
def bare_plane():
    """Without controllers, so that objects stay as they were written."""
    from tests.support import tools
    from tests.support.plane import Plane

    with Plane(minor=int(os.environ.get("TEST_MINOR", tools.MINOR)), controllers=False) as plane:
        priority = {"metadata": {"name": fields.PRIORITY_CLASS}, "value": 1000}
        plane.must("POST", plane.path("PriorityClass"), priority)
        yield plane


@pytest.fixture
def oracle(bare_plane):
    namespace = bare_plane.namespace()
    for name in fields.SERVICE_ACCOUNTS:
        bare_plane.request("POST", bare_plane.path("sa", namespace), {"metadata": {"name": name}})
    return Oracle(bare_plane, namespace)

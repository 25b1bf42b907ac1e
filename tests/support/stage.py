"""A namespace in which a test installs, previews and then really upgrades."""

from kubectl_rollsafe.kube import podsecurity
from tests.support import builders, cli
from tests.support.plane import wait_for


class Stage:
    def __init__(self, plane, namespace, folder):
        self.plane, self.namespace, self.folder = plane, namespace, folder

    def apply(self, *manifests):
        listed = {"apiVersion": "v1", "kind": "List", "items": manifests}
        self.plane.kubectl("apply", "-n", self.namespace, "-f", "-", stdin=listed)

    def install(self, *manifests):
        self.apply(*manifests)
        self.plane.settle(self.namespace)

    def preview(self, *manifests, previous=(), flags=()):
        flags = [*flags, "-f", cli.save(self.folder / "new.json", *manifests)]
        flags += ["--previous", cli.save(self.folder / "old.json", *previous)] if previous else []
        return cli.Answer(
            self.plane.rollsafe("preview", "-n", self.namespace, "-o", "json", *flags)
        )

    def level(self, level):
        metadata = {"name": self.namespace, "labels": {podsecurity.ENFORCE: level}}
        return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}

    def loses_a_pod_for_good(self, name):
        def is_refused():
            events = self.plane.list("Event", self.namespace)
            return any(
                e["reason"] == "FailedCreate" and e["involvedObject"]["name"] == name
                for e in events
            )

        return wait_for(is_refused, "a refused pod")


def core(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


def database(cpu="100m", **fields):
    resources = {"requests": {"cpu": cpu}, "limits": {"cpu": cpu}}
    return builders.workload("StatefulSet", "db", container={"resources": resources}, **fields)


def errors(answer):
    found = {n: cli.findings(answer.item(n)) for n in answer.outcomes}
    return {
        n: code for n, each in found.items() for code, level in each.items() if level == "error"
    }

"""One operator of a release, across the starts of its pod."""

import tempfile
import time
from collections.abc import Callable, Container
from contextlib import suppress
from functools import cache
from pathlib import Path

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.kube import addresses, objects, podspecs, rbac, resources, wellknown
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.services import SERVICE
from kubectl_rollsafe.sandbox.network import podnetwork, relay
from kubectl_rollsafe.sandbox.plane.controlplane import ADMIN, ControlPlane
from kubectl_rollsafe.sandbox.plane.etcd import Etcd
from kubectl_rollsafe.sandbox.pods import environment, podobjects, services
from kubectl_rollsafe.sandbox.pods.environment import MissingError
from kubectl_rollsafe.sandbox.pods.pod import Pod, PodContext
from kubectl_rollsafe.sandbox.record.mirror import Mirror
from kubectl_rollsafe.sandbox.results import Call, OperatorWorkload, PodRuntime

# A judgment: after this long, something keeps the controller from making a pod.
_REPLACE_SECONDS = 3
_TOKEN_SECONDS = 24 * 3600
# For the API server, where the pod itself listens on 443: every address is local to it.
_OTHER_API_PORT = 16443


class Operator:
    """Keeps one operator's pod running. The log shows its requests as from `source`."""

    def __init__(
        self,
        wanted: OperatorWorkload,
        source: str,
        runtime: PodRuntime,
        cluster: tuple[ControlPlane, Etcd, Mirror],
        gate: relay.Gate,
        copied: Container[str],
    ) -> None:
        """`copied` are the uids of the cluster's own pods, in which it has run already."""
        self._copied = copied
        self.key = wanted.key
        self.source = source
        self.pod: Pod | None = None
        self._wanted = wanted
        self._runtime = runtime
        self._plane, self._store, self._mirror = cluster
        self._gate = gate
        self._network: podnetwork.Network | None = None
        self._api_port = 443
        self._forwarded: set[tuple[str, int]] = set()
        self._own: set[Key] = set()
        # The pod of its last start, and until when its controller may take to replace that.
        self._last: Object | None = None
        self._replaced_by = 0.0

    def tend(self, starting: Callable[[bool], None]) -> str | None:
        """Takes it one step on, and returns why it is not ready. Raises MissingError.

        `starting` is called before each start of a container, with True for the main one.
        """
        self.pod = self.pod or self._new_pod(starting)
        if self.pod is None:
            return "its pod has no address"
        if current := self._mirror.get(objects.key(self.pod.obj)):
            self.pod.obj = {**self.pod.obj, "metadata": current["metadata"]}
        return self.pod.tend()

    def _services(self, pod: Object) -> list[Object]:
        """The Services that select the pod."""
        near = self._mirror.of_kind(SERVICE, self.key.namespace)
        return [each for each in near if services.selects(each, pod)]

    def routes(self, dial: services.Dial) -> dict[tuple[str, int], tuple[Pod, int]]:
        """Where its Services' addresses lead. It can then dial them itself, too."""
        if self.pod is None:
            return {}
        own = self._services(self.pod.obj)
        self._own |= {objects.key(self.pod.obj), *map(objects.key, own)}
        found = {
            (address, port): (self.pod, target)
            for service in own
            for port, target in services.targets(service, self.pod.obj).items()
            for address in addresses.of(service)
        }
        # A listener of ours would keep the pod from binding that port.
        used = self._ports(self.pod.obj)
        for place in found.keys() - self._forwarded:
            self._forwarded.add(place)
            if place[1] not in used:
                with suppress(OSError):
                    services.serve_address(self.pod.network.listen(*place), dial)
        return found

    @property
    def last_call(self) -> float | None:
        """When it last dialled in vain, by `time.monotonic`."""
        return self._network.last_call if self._network else None

    def take_calls(self) -> tuple[set[Call], bool]:
        if self._network is None:
            return set(), True
        calls, saw_all = self._network.take_calls(self._mirror.holders)
        return {call for call in calls if call.key not in self._own}, saw_all

    def stop(self) -> None:
        if self.pod:
            self.pod.stop()
            self._last = self.pod.obj
        self.pod = None

    def _new_pod(self, starting: Callable[[bool], None]) -> Pod | None:
        if (workload := self._mirror.get(self.key)) is None:
            raise SandboxError(
                f"{self.key} is not in namespace {self.key.namespace} once the release is "
                "applied, so it cannot be run; check that the API server accepts it"
            )
        name = rbac.account_of(workload)
        if (account := self._mirror.get(name)) is None:
            raise MissingError(str(name))
        self._retire_last()
        if (found := podobjects.find(workload, self._mirror)) is None:
            if time.monotonic() < self._replaced_by:
                return None
            # Past admission: a webhook for pods may be the very one that is not up yet.
            if not self._store.get(objects.key(spare := podobjects.spare(workload))):
                self._store.put([spare])
            return None
        if objects.uid(found) in self._copied:
            self._last = found
            return None
        obj = podobjects.as_run(found, workload, account)
        if self._network is None:
            self._api_port = _OTHER_API_PORT if 443 in self._ports(obj) else 443
            self._network = podnetwork.Network(
                self._plane, self.key.namespace, self._api_port, self.source, self._gate
            )
        context = PodContext(
            self._runtime,
            self._plane.folder,
            self._network,
            self._look_up,
            cache(lambda audience: self._token(name, audience)),
            self._links(obj),
            lambda container: starting(container == self._wanted.main),
        )
        folder = Path(tempfile.mkdtemp(prefix="pod-", dir=self._plane.folder))
        return Pod(obj, self._wanted, folder, context)

    def _retire_last(self) -> None:
        """Deletes its last pod. Some operators skip their work if their pod is the same."""
        if last := self._last:
            self._store.erase([objects.key(last)])
            self._mirror.note_gone(last)
            has_controller = objects.owner_reference(last) is not None
            self._replaced_by = time.monotonic() + (_REPLACE_SECONDS if has_controller else 0)
        self._last = None

    def _ports(self, pod: Object) -> set[int]:
        """The ports on which the pod is known to listen."""
        served = (services.targets(each, pod).values() for each in self._services(pod))
        declared = (c.get("ports") or () for c in podspecs.containers(pod["spec"]))
        return {port["containerPort"] for ports in declared for port in ports}.union(*served)

    def _links(self, pod: Object) -> dict[str, str]:
        spec = {
            "clusterIP": self._plane.traits.api_address,
            "ports": [{"name": "https", "port": self._api_port}],
        }
        near = self._mirror.of_kind(SERVICE, self.key.namespace)
        linked = near if pod["spec"].get("enableServiceLinks", True) else []
        api_server = {"metadata": {"name": "kubernetes"}, "spec": spec}
        return environment.service_variables(linked) | environment.service_variables([api_server])

    def _look_up(self, key: Key) -> Object | None:
        # The copied one is the source's, until a controller puts it right.
        if (key.kind, key.name) == ("ConfigMap", wellknown.ROOT_CA):
            return {"data": {"ca.crt": self._plane.authority.read_text()}}
        return self._mirror.get(key)

    def _token(self, account: Key, audience: str) -> str:
        request = {
            "metadata": {"name": account.name, "namespace": account.namespace},
            "spec": {
                "audiences": [audience] if audience else [],
                "expirationSeconds": _TOKEN_SECONDS,
            },
        }
        accounts = resources.builtin_by_kind()[account.group_kind]
        answer = self._plane.client(ADMIN).create(
            accounts, request, subresource="token", dry_run=False
        )
        return str(answer["status"]["token"])

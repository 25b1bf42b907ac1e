"""What a release would change in the cluster, and what a sandbox needs in order to run it."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.commands.rehearse.release import operators
from kubectl_rollsafe.commands.rehearse.release.operators import Index
from kubectl_rollsafe.commands.rehearse.release.reading import ImageSources
from kubectl_rollsafe.errors import Gap, InputError
from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.results import Item, Upgraded
from kubectl_rollsafe.impact.timeline import Deleted, Refused
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import objects, podspecs, resources, secrets, webhooks
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.operators import known
from kubectl_rollsafe.operators.known import certmanager, olm
from kubectl_rollsafe.operators.profiles.model import WriteMode
from kubectl_rollsafe.operators.serving import ServingCertificate
from kubectl_rollsafe.operators.writers import Overrides
from kubectl_rollsafe.predict import pairing
from kubectl_rollsafe.predict.run import Pipeline
from kubectl_rollsafe.predict.settings import DryRun, Settings
from kubectl_rollsafe.sandbox.copy import certificates
from kubectl_rollsafe.sandbox.results import Installation, OperatorWorkload, PodRuntime

_BY_HAND = "If it changes no pod, leave it out of -f."


@dataclass(frozen=True)
class Shipped:
    """A release, and what the flags say about running it."""

    documents: Sequence[Document]
    images: ImageSources
    # For manifests that name none.
    namespace: str | None = None
    run: Sequence[str] = ()
    local: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    allow_new: bool = False


@dataclass(frozen=True)
class Release:
    """A release that is ready to be installed in a sandbox."""

    # The writes to its own objects, as a preview finds them.
    items: Sequence[Item]
    unseen: Sequence[Gap]
    # The custom kinds whose workloads are its operators' business.
    kinds: frozenset[GroupKind]
    installation: Installation
    notes: Sequence[str] = ()
    # The Secrets in which the rehearsal supplies a certificate that an operator needs.
    certificates: frozenset[Key] = frozenset()
    # Its own Secrets' values, some of which may never be stored.
    secret_values: frozenset[bytes] = field(default=frozenset(), repr=False)
    # What only lets a bare command run. It is installed, and is no part of the upgrade.
    scaffold: frozenset[Key] = frozenset()
    # Its other Deployments that run an operator's image, such as one that issues certificates.
    helpers: frozenset[Key] = frozenset()
    may_delete_pods: bool = True
    # What its installer keeps about it. No change to those is judged.
    records: frozenset[Key] = frozenset()
    # The ConfigMaps and Secrets that its operators' pods get, each with the keys (None: all).
    given: Sequence[tuple[Key, frozenset[str] | None]] = ()

    # None for one that no flag gave: the installed one, or that of a bare command.
    shipped: Shipped | None = field(default=None, repr=False)
    # Those of its operators that may write workloads.
    reconcilers: frozenset[Key] = frozenset()
    versions: tuple[Upgraded, ...] = ()

    @property
    def replaces(self) -> list[Key]:
        """Where the installed operators are: under the same names, or among what it deletes."""
        return [*self.operators, *self.installation.deleted]

    @property
    def operators(self) -> list[Key]:
        return [operator.key for operator in self.installation.operators]

    @property
    def title(self) -> str:
        """What runs, for messages."""
        if self.scaffold:
            return Path(self.installation.operators[0].local[0]).name
        return wording.listed(self.operators)

    @property
    def crds(self) -> list[Object]:
        return [obj for obj in self.installation.stored if objects.group_kind(obj) == CRD]

    @property
    def webhooks(self) -> set[Key]:
        keys = map(objects.key, self.installation.stored)
        return {key for key in keys if key.group_kind in webhooks.CONFIGURATIONS}


def prepare(live: Live, source: Snapshot, shipped: Shipped, runtime: PodRuntime) -> Release:
    """Works out what the release changes in `source`, and fetches its operators' images.

    It only reads the cluster: the sandbox's server is the one that tries the writes.
    """
    cluster = {objects.key(obj): obj for obj in source.objects}
    documents, namespace = shipped.documents, _namespace(live, shipped)
    settings = Settings(namespace, dry_run=DryRun.CLIENT, allow_new=shipped.allow_new)
    bundle = None
    if olm.is_bundle(manifests := [document.obj for document in documents]):
        bundle = olm.unpack(manifests, cluster, shipped.namespace)
        documents = [Document(obj, documents[0].origin) for obj in bundle.objects]
        overrides = Overrides(write=WriteMode.REPLACE)
        settings = replace(settings, namespace=bundle.namespace, overrides=overrides)
    pipeline = Pipeline.prepare(live, documents, settings)
    items, unseen = pipeline.gathered()
    desired = {objects.key(pair.desired): pair.desired for pair in pipeline.pairs}
    final = {
        k: _unmasked(obj, cluster.get(k, {})) for k, obj in final_forms(items, desired).items()
    }
    refused = {item.key for item in items if item.outcome == Outcome.REJECTED}
    # An operator whose write is refused is run all the same, to show what else would follow.
    release = {k: obj for k, obj in desired.items() if k in refused} | final
    deleted = [item.key for item in items if any(not d.doubt for d in item.timeline.each(Deleted))]
    deleted += bundle.retired if bundle else ()
    everything = {key: obj for key, obj in cluster.items() if key not in deleted} | release
    running = operators.find(release, everything, shipped.run)
    wanted = [*certmanager.certificates(release, cluster), *(bundle.certificates if bundle else ())]
    wanted += withheld_certificates(running, release, everything, wanted)
    stored = certificates.supplied(final | {key: release[key] for key in running}, wanted, cluster)
    records = {objects.key(obj): obj for obj in (bundle.records if bundle else ())}
    stored |= {key: obj for key, obj in records.items() if key not in everything}
    workloads = _runnable(running, everything, shipped)
    deleted += [key for key in running if key not in final]
    deleted += [each.secret for each in wanted if cluster.get(each.secret, {}).get("immutable")]
    defined = {resources.from_crd(o).group_kind for k, o in release.items() if k.group_kind == CRD}
    reported = {kind for key in running for kind in operators.own_kinds(release[key], everything)}
    mounted = {used for key in running for used in podspecs.config_keys(release[key])}
    installed = [cluster[key] for key in (*running, *deleted) if key in cluster]
    if bundle:
        # Only now, so that the release is run all the same.
        items = [_refused(item, bundle.refusals.get(item.key)) for item in items]
        unread = (gap for gap in source.header.unseen if gap.what in map(str, olm.INPUTS))
        unseen += (gap._replace(next="Run as a user who may list them.") for gap in unread)
    return Release(
        items,
        (*unseen, *_idle_admission(running, release, everything)),
        frozenset(defined or reported),
        Installation(list(stored.values()), deleted, workloads, runtime),
        (*pipeline.notes, *_unused_images(shipped.images, workloads, installed)),
        frozenset(each.secret for each in wanted if each.trusting or each.secret in mounted),
        pipeline.secret_values,
        shipped=shipped,
        versions=pipeline.releases.versions,
        reconcilers=frozenset(
            k for k in running if operators.writes_workloads(release[k], everything)
        ),
        helpers=frozenset(operators.helpers(release, running)),
        may_delete_pods=any(operators.deletes_pods(release[key], everything) for key in running),
        records=frozenset(records),
        given=[use for each in workloads for use in operators.given(release[each.key], each.env)],
    )


def _refused(item: Item, reason: str | None) -> Item:
    if reason is None:
        return item
    return item.judged(replace(item.timeline, events=(Refused(reason),), gaps=()))


def _unmasked(obj: Object, live: Object) -> Object:
    """The object. A Secret whose values its tool hides gets those that are live."""
    if not (secrets.is_secret(obj) and live and any(app.masks(obj) for app in known.APPS)):
        return obj
    data = {name: base64.b64encode(value).decode() for name, value in secrets.values(obj).items()}
    return {**live, "data": data | (live.get("data") or {})}


def again(
    release: Release, live: Live, source: Snapshot, documents: Sequence[Document] = ()
) -> Release:
    """The same release for another state of the cluster, or with other documents."""
    assert release.shipped
    images = replace(release.shipped.images, progress=lambda _: None)
    shipped = replace(
        release.shipped, documents=documents or release.shipped.documents, images=images
    )
    return prepare(live, source, shipped, release.installation.runtime)


def _namespace(live: Live, shipped: Shipped) -> str | None:
    """The namespace of `-n`, if some manifest goes there. The others need not."""
    placed = pairing.place(live, shipped.documents, shipped.namespace)
    is_used = any(objects.namespace(pair.desired) == shipped.namespace for pair in placed)
    return shipped.namespace if is_used else None


def final_forms(items: Sequence[Item], desired: Index) -> dict[Key, Object]:
    """Each of the release's objects as its writer leaves it."""
    found = {}
    for item in items:
        is_unpredicted = item.outcome == Outcome.UNKNOWN and not item.timeline.states
        form = desired.get(item.key) if is_unpredicted else item.timeline.after
        if form and item.key in desired and item.outcome != Outcome.REJECTED:
            found[item.key] = form
    return found


def withheld_certificates(
    running: Sequence[Key],
    release: Index,
    everything: Index,
    supplied: Sequence[ServingCertificate],
) -> list[ServingCertificate]:
    """The webhook certificates to supply because a snapshot withholds their keys."""
    found = []
    for operator in running:
        hooks = dict(operators.served(release[operator], release, everything))
        for key in set(podspecs.config_keys(release[operator])) - {c.secret for c in supplied}:
            secret = everything.get(key, {})
            if hooks and secrets.is_withheld(secret) and "tls.key" in (secret.get("data") or ()):
                found.append(
                    ServingCertificate.for_services(key, set(hooks.values()), tuple(hooks))
                )
    return found


def _idle_admission(running: Sequence[Key], release: Index, everything: Index) -> Iterator[Gap]:
    """What the release brings to edit or convert objects, and the sandbox would pass over."""
    served = {
        service
        for key in running
        for _, service in operators.served(release[key], release, everything)
    }
    for key, obj in release.items():
        if key.kind == "MutatingAdmissionPolicy":
            yield Gap(str(key), "admission policies do not run in a rehearsal", _BY_HAND)
        elif sum(service in served for service in webhooks.services(obj)) < len(
            webhooks.clients(obj)
        ):
            step = f"Add the workload that serves it with --run. {_BY_HAND}"
            yield Gap(str(key), "no operator that runs here serves its webhook", step)


def _runnable(
    running: Sequence[Key], everything: Index, shipped: Shipped
) -> list[OperatorWorkload]:
    writers = [key for key in running if operators.writes_workloads(everything[key], everything)]
    own = writers if len(running) > 1 and writers else running
    if shipped.local and len(own) > 1:
        raise InputError(
            f"the release has several operators, {wording.listed(own)}, and the command after -- "
            "can stand for only one; choose it with --run"
        )
    return [
        operators.runnable(
            everything[key],
            everything,
            shipped.images,
            shipped.local if key in own else (),
            shipped.env,
        )
        for key in running
    ]


def _unused_images(
    sources: ImageSources, workloads: Sequence[OperatorWorkload], installed: Sequence[Object]
) -> Iterator[str]:
    images = [i.reference for each in workloads for i in each.images.values()]
    specs = (podspecs.template(obj)["spec"] for obj in installed if podspecs.template_path(obj))
    images += (each.get("image", "") for spec in specs for each in podspecs.containers(spec))
    if unused := sorted(sources.given.keys() - set(map(sources.name_of, images))):
        yield f"No operator runs the image that --image names: {wording.listed(unused)}."

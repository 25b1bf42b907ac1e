"""The release that runs in the cluster, in the form in which a sandbox installs one."""

from collections.abc import Mapping
from dataclasses import replace

from kubectl_rollsafe.commands.rehearse.release import operators, plan
from kubectl_rollsafe.commands.rehearse.release.operators import Index
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.commands.rehearse.release.reading import ImageSources
from kubectl_rollsafe.errors import InputError, SandboxError, UndecidedError
from kubectl_rollsafe.impact.rules.rule import APPROVE
from kubectl_rollsafe.kube import imagenames, objects, owners, podspecs
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.sandbox.copy import certificates
from kubectl_rollsafe.sandbox.results import Installation


def is_same(release: Release, cluster: Index, images: ImageSources) -> bool:
    """Whether the release is the installed one, and so its own control."""
    for each in release.installation.operators:
        running = _digests(cluster, each.key)
        for name, image in each.images.items():
            # The digest of a file from --image is not the one that a registry gave the node.
            if (
                _floats(image.reference)
                if images.name_of(image.reference)
                else running.get(name, image.digest) != image.digest
            ):
                return False
        if each.local or each.env:
            return False
    return all(item.changes_only_metadata for item in release.items)


def prepare(release: Release, cluster: Index, images: ImageSources) -> Release:
    """What `release` replaces, with its images fetched. Raises `UndecidedError` if it cannot be."""
    replaced = {key: cluster[key] for key in release.replaces if key in cluster}
    running = operators.among(replaced, cluster, release.operators)
    if not running:
        step = f"Pass a release whose operator has the installed one's name, or {APPROVE}."
        raise UndecidedError("no installed operator was found", step)
    own = {key: cluster[key] for key in running}
    own |= {k: cluster[k] for o in running for k, _ in operators.served(own[o], cluster, cluster)}
    wanted = plan.withheld_certificates(running, own, cluster, ())
    stored = certificates.supplied(own, wanted, cluster)
    deleted = [each.secret for each in wanted if cluster[each.secret].get("immutable")]
    try:
        workloads = [
            operators.runnable(own[key], cluster, _sources(images, cluster, key), (), {})
            for key in running
        ]
    except (InputError, SandboxError) as error:
        reason = f"its image could not be had ({str(error).partition('; ')[0]})"
        step = "Name a source for the installed image too, with --image REF=SOURCE."
        raise UndecidedError(reason, step) from error
    installation = Installation(
        [*stored.values()], deleted, workloads, release.installation.runtime
    )
    return Release((), (), release.kinds, installation)


def _sources(images: ImageSources, cluster: Index, operator: Key) -> ImageSources:
    """The sources of the installed images, pinned by digest, since a tag may have moved on."""
    running, pinned = _digests(cluster, operator), {}
    for container in podspecs.containers(podspecs.template(cluster[operator])["spec"]):
        reference, digest = container.get("image", ""), running.get(container["name"])
        if images.name_of(reference) and _floats(reference):
            raise InputError(f"{reference} may be the new release's")
        if digest and images.name_of(reference) is None:
            pinned[reference] = f"{reference.partition('@')[0]}@{digest}"
    return replace(images, given={**images.given, **pinned}, is_for_installed=True)


def _floats(reference: str) -> bool:
    """Whether it names no version."""
    image = imagenames.parse(reference)
    return not image.digest and image.tag in ("", "latest")


def _digests(cluster: Index, operator: Key) -> Mapping[str, str]:
    """For each container, the digest under which its node pulled the image."""
    pods = (obj for key, obj in cluster.items() if key.group_kind == podspecs.POD)
    return {
        status["name"]: status["imageID"].rpartition("@")[2]
        for pod in pods
        if owners.workload_key(pod) == operator
        for status in objects.dig(pod, "status", "containerStatuses") or ()
        if "@sha256:" in status.get("imageID", "")
    }

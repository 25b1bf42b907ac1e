"""What makes OLM give up an upgrade, though the API server would take each of its objects."""

from collections.abc import Iterator, Mapping, Sequence

from kubectl_rollsafe.kube import objects, paths, resources, schemachanges, webhooks
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.kube.server import schemas


def of_conversions(version: Object, home: str) -> dict[Key, str]:
    """The reason, for each Deployment whose conversion webhook the install modes rule out."""
    modes = objects.dig(version, "spec", "installModes") or ()
    if all(bool(mode.get("supported")) == (mode.get("type") == "AllNamespaces") for mode in modes):
        return {}
    reason = "OLM takes a conversion webhook only if AllNamespaces is the only install mode"
    return {
        Key("apps", "Deployment", home, each.get("deploymentName")): reason
        for each in objects.dig(version, "spec", "webhookdefinitions") or ()
        if each.get("type") == "ConversionWebhook"
    }


def of_definitions(manifests: Sequence[Object], live: Mapping[Key, Object]) -> dict[Key, str]:
    """The reason, for each CRD that some stored resource does not fit."""
    crds = (o for o in manifests if objects.group_kind(o) == CRD and objects.key(o) in live)
    misfits = {objects.key(crd): next(_misfits(crd, live), None) for crd in crds}
    said = "OLM stops the upgrade, since {} under the new schema"
    return {key: said.format(misfit) for key, misfit in misfits.items() if misfit}


def _misfits(crd: Object, live: Mapping[Key, Object]) -> Iterator[str]:
    """The resources that OLM finds unfit for the new CRD.

    Unlike the API server, OLM fills in no default, and excuses no value that is unchanged.
    """
    if webhooks.converts(crd):
        return
    kind, old = resources.from_crd(crd).group_kind, live[objects.key(crd)]
    was_converted = webhooks.converts(old)
    served = {each["name"]: each for each in old["spec"]["versions"] if each.get("served")}
    stored = [obj for key, obj in live.items() if key.group_kind == kind]
    for version in (v for v in crd["spec"]["versions"] if v.get("served") and v["name"] in served):
        was, now = (
            objects.dig(each, "schema", "openAPIV3Schema") or {}
            for each in (served[version["name"]], version)
        )
        for obj in stored:
            # Only the webhook could show its form at another version.
            if was_converted and not obj["apiVersion"].endswith(f"/{version['name']}"):
                continue
            unmatched = schemachanges.mismatches(obj, was, now)
            problems = [*schemas.problems(obj, now), *((p, "does not match") for p in unmatched)]
            place = f" in {objects.namespace(obj)}" if objects.namespace(obj) else ""
            for path, problem in problems:
                yield f"{paths.render(path)} of {objects.key(obj)}{place} {problem}"

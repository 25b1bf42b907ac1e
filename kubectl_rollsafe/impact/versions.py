"""Which release a change upgrades, and from which version to which. It only words a report."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kubectl_rollsafe.impact.results import Item, Report, Upgraded
from kubectl_rollsafe.kube import imagenames, objects, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import helm

_CHART = re.compile(r"(.+?)-(v?\d+\.\d+.*)")


def named(report: Report) -> Report:
    """The report with its releases: by Helm's word, else by chart labels, else by image tags."""
    labelled = _by_labels(report.items)
    stated = [_completed(each, labelled.get(each.name)) for each in report.releases]
    found = stated or [*labelled.values()] or [*_by_images(report.items)]
    return replace(report, releases=tuple(dict.fromkeys(found)))


def _completed(stated: Upgraded, labelled: Upgraded | None) -> Upgraded:
    """Helm's versions, filled in from labels if those agree. They may be a subchart's."""
    if not labelled or any(a not in (None, b) for a, b in zip(stated, labelled, strict=True)):
        return stated
    return labelled


def _by_labels(items: Sequence[Item]) -> dict[str, Upgraded]:
    votes = Counter[Upgraded]()
    for item in items:
        before, after = item.timeline.before or {}, item.timeline.after or {}
        if (new := _chart(after)) and (old := _chart(before)):
            release = helm.release_of(before)
            instance = objects.labels(after).get("app.kubernetes.io/instance")
            votes[Upgraded(release.name if release else instance or new[1], old[2], new[2])] += 1
    found: dict[str, Upgraded] = {}
    for each in sorted(votes, key=lambda each: (each.installed == each.new, -votes[each])):
        found.setdefault(each.name, each)
    return {n: each for n, each in found.items() if each.installed != each.new} or found


def _chart(obj: Object) -> re.Match[str] | None:
    labels = objects.labels(obj)
    return _CHART.fullmatch(labels.get("helm.sh/chart") or labels.get("chart") or "")


def _by_images(items: Sequence[Item]) -> Iterator[Upgraded]:
    operators = [item for item in items if item.is_operator]
    for item in operators or (item for item in items if item.pods and item.after):
        old, new = _tags(item.timeline.before), _tags(item.timeline.after)
        moved = [name for name in new if old.get(name, new[name]) != new[name]]
        for name in (moved or [*new] * bool(operators))[:1]:
            title = item.owner.partition("/")[2] if item.owner and not operators else item.key.name
            yield Upgraded(title, old.get(name), new[name])


def _tags(workload: Object | None) -> dict[str, str]:
    """The tag of each container's image, or else the start of its digest."""
    containers = objects.dig(workload and podspecs.template(workload), "spec", "containers")
    # A custom resource's template may have any shape.
    listed = containers if isinstance(containers, list) else ()
    found = {}
    for container in (each for each in listed if isinstance(each, dict)):
        image = imagenames.parse(str(container.get("image")))
        found[str(container.get("name"))] = image.tag or image.digest[:19] or "latest"
    return found

"""The settings that are worth a rehearsal, and the causes of restarts that point at each."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from kubectl_rollsafe.commands.rehearse.avoid import settings
from kubectl_rollsafe.commands.rehearse.avoid.settings import Setting
from kubectl_rollsafe.commands.rehearse.release.operators import Index
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.kube import imagenames, objects, podspecs
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators.profiles import catalog
from kubectl_rollsafe.operators.profiles.model import Profile

# For each setting, the causes that it may explain, each with its workload.
Leads = dict[Setting, list[tuple[Key, Cause]]]


def of(release: Release, cluster: Index, items: Sequence[Item], chosen: Profile | None) -> Leads:
    """Every candidate. One that no cause points at has an empty list."""
    if not (rolling := [item for item in items if item.restarts]):
        return {}
    shipped = {objects.key(obj): obj for obj in release.installation.stored}
    found = [*_pins(release, shipped, rolling, chosen), *_changed(release, cluster, shipped)]
    running = (cluster[key] for key in release.replaces if key in cluster)
    old = {name for obj in running for each in _containers(obj) for name in _names(each)}
    # With its old image in a setting, the operator would put its old program into the pods.
    kept = (s for s in dict.fromkeys(found) if not any(_has(settings.text(s.held), i) for i in old))
    causes = [(item.key, cause) for item in rolling for cause in item.causes]
    return {each: [pair for pair in causes if _points(pair[1], each)] for each in kept}


def hint(leads: Leads) -> Iterator[str]:
    """For a report without `--avoid`, a note on the settings that the causes point at."""
    if likely := [setting for setting, causes in leads.items() if causes]:
        workloads = sorted({key for setting in likely for key, _ in leads[setting]})
        yield (
            f"What changes in {wording.listed(workloads, 3)} may be held back with "
            f"{wording.listed(likely, 4)} of the operator. `--avoid FILE` tries that."
        )


def _changed(release: Release, cluster: Index, shipped: Index) -> Iterator[Setting]:
    installed = [cluster[key] for key in release.replaces if key in cluster]
    for key in release.operators:
        peers = [cluster[key]] if key in cluster else installed
        before = {container["name"]: container for obj in peers for container in _containers(obj)}
        for container in _containers(shipped[key]):
            if container["name"] in before:
                yield from settings.differences(before[container["name"]], container, key)
    # A generator gives a ConfigMap a new suffix whenever its content changes.
    used = {_stem(key): key for obj in installed for key in podspecs.config_keys(obj)}
    homes = {key.namespace for key in release.operators}
    for key, obj in shipped.items():
        earlier = cluster.get(key) or cluster.get(used.get(_stem(key), key))
        if earlier and key.group_kind == ("", "ConfigMap") and key.namespace in homes:
            yield from settings.differences(earlier, obj, key)


def _pins(
    release: Release, shipped: Index, rolling: Sequence[Item], chosen: Profile | None
) -> Iterator[Setting]:
    """Each pin that fits a changed image, at the value that the most pods have today."""
    values: dict[str, Counter[str]] = {}
    for item in rolling:
        profiles = filter(None, (catalog.detect(item.timeline.before or {}), chosen))
        pins = {name: pattern for profile in profiles for name, pattern in profile.pins.items()}
        images = [str(cause.before) for cause in item.causes if cause.path[-1:] == ("image",)]
        for name, pattern in pins.items():
            for found in filter(None, map(pattern.fullmatch, images)):
                values.setdefault(name, Counter())[found[found.lastindex or 0]] += item.restarts
    for operator in (o for o in release.installation.operators if o.key in release.reconcilers):
        containers = _containers(shipped[operator.key])
        main = next(container for container in containers if container["name"] == operator.main)
        for name, counts in values.items():
            yield settings.pinned(main, operator.key, name, counts.most_common(1)[0][0])


def _points(cause: Cause, setting: Setting) -> bool:
    """Whether the setting's new value comes with the change, or its old one goes."""
    before, after = (
        v if isinstance(v, str) else json.dumps(v) for v in (cause.before, cause.after)
    )
    held, shipped = settings.text(setting.held), settings.text(setting.shipped)
    is_image = cause.path[-1:] == ("image",)
    return (
        (_has(after, shipped) and not _has(before, shipped))
        or (_has(before, held) and not _has(after, held))
        or (is_image and _has(shipped, after) and not _has(held, after))
    )


def _has(text: str | None, part: str | None) -> bool:
    """Whether it holds that part whole, so that v1.2 is not found in v1.2.3."""
    return bool(text and part and re.search(rf"(?<![\w.]){re.escape(part)}(?![\w.])", text))


def _names(container: Object) -> list[str]:
    """What tells its image from others of its repository, whichever registry it comes from."""
    image = imagenames.parse(container.get("image", ""))
    if image.tag:
        return [image.digest, f"{image.program}:{image.tag}"]
    return [image.digest or image.program]


def _containers(workload: Object) -> list[Object]:
    return objects.dig(podspecs.template(workload), "spec", "containers") or []


def _stem(key: Key) -> Key:
    return key._replace(name=key.name.rpartition("-")[0] or key.name)

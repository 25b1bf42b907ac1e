"""What live objects show of an operator that decides for itself when pods restart."""

from collections.abc import Iterator
from contextlib import suppress

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import hazards
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.kube import objects, paths, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import podrecords
from kubectl_rollsafe.operators.profiles import restarts
from kubectl_rollsafe.operators.profiles.model import Behaviour


def findings(live: Live, obj: Object, behaviour: Behaviour) -> Iterator[Finding]:
    record, rule, always = behaviour.pod_record, behaviour.restarts_by, behaviour.every_release
    if record and objects.group_kind(obj) == podspecs.POD:
        yield from filter(None, [hazards.pod_record(record, obj)])
    if record and behaviour.holds_pods:
        with suppress(UndecidedError):  # the report already says that pods were not seen
            pods = list(filter(podspecs.is_active, live.children(live.builtin("Pod"), obj)))
            if late := podrecords.behind(record, behaviour.holds_pods, obj, pods):
                yield hazards.outdated(len(late), len(pods))
    if rule and rule.owner_state and (state := rule.owner_state.read(obj)):
        yield Code.ROLLOUT_PENDING(
            f"Its {paths.render(rule.owner_state.path)} is {state}: pods are being replaced.",
            "Let that rollout finish before the upgrade, or its restarts will mix with it.",
        )
    if always and not (always.unless and restarts.holds(always.unless, obj)):
        message = f"Every release of the operator restarts all its pods, because {always.because}."
        yield Code.VERSION_IN_TEMPLATE(message, always.avoid)

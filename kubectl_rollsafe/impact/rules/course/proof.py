"""The judge's last rule: a harmless verdict needs proof, and a harmful one sound evidence."""

from dataclasses import replace

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import podmatch
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.rules.course import controls, edits
from kubectl_rollsafe.impact.timeline import ConfigChanged, FreshRender, Stored, Timeline
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome, Pods, Verdict
from kubectl_rollsafe.kube import gotypes, kinds, objects, podspecs
from kubectl_rollsafe.kube.causes import Cause, Reason, under
from kubectl_rollsafe.operators.profiles import catalog

# No operator derives these from a Secret.
_PLAIN_FIELDS = ("image", "imagePullPolicy", "resources", "replicas", "selector")
_UNPROVEN = Gap("", "nothing shows what its writer does with it")
_OUTDATED = Gap(
    "",
    "it has outdated pods, and the operator may only be waiting for a moment to delete them",
    "Let that rollout finish first.",
)


def required(found: Verdict, timeline: Timeline) -> Verdict:
    gaps = timeline.gaps
    if isinstance(timeline.proof, FreshRender):
        found = _with_render(found, timeline, timeline.proof)
        if (before := timeline.before) and kinds.is_on_delete(before):
            gaps += (_OUTDATED,) if kinds.outdated_pods(before) else ()
    if timeline.withheld and _may_come_from_secrets(found, timeline):
        pods = found.pods and Pods(found.pods.total)
        return Verdict(pods=pods, causes=found.causes).undecided(timeline.withheld)
    if timeline.unmodelled and _is_operators_call(found, timeline):
        found = replace(found, findings=(), notes=(), lost=0, gaps=())
        return found.undecided(timeline.unmodelled)
    found = found.lacking(*gaps)
    return found.lacking(_UNPROVEN) if found.is_harmless and timeline.proof is None else found


def _with_render(found: Verdict, timeline: Timeline, render: FreshRender) -> Verdict:
    """The verdict, made worse if the operator's fresh render differs from what it left."""
    before, after = timeline.before, timeline.after
    if not (before and after and found.is_harmless):
        return found
    causes = podmatch.render_causes(before, after, render, timeline.behaviour)
    if not causes:
        return found
    is_drift = len(controls.shared(causes, _dormant(timeline))) == len(causes)
    if is_drift and not timeline.has_unanswered_calls:
        # Both releases went through with it, want the same, and leave it as it is.
        return found.finding(controls.already_due(causes))
    message = "The operator would create it differently now, and has not written that yet."
    step = "Expect a restart. If you know that it never acts on this, approve it with --accept."
    differs = Code.RENDER_DIFFERS(message, step)
    if timeline.has_unanswered_calls and not is_drift and (at := podspecs.template_path(after)):
        # It stopped at a call, and in the cluster it would get an answer and go on.
        wanted = objects.with_value(after, at, podspecs.template(render.obj))
        written = edits.verdict(before, timeline.then(Stored(wanted)))
        if written.outcome in ROLLED:
            return replace(written, causes=causes, gaps=found.gaps).finding(differs)
    return replace(found.finding(differs), outcome=Outcome.DEFERRED, causes=causes)


def _dormant(timeline: Timeline) -> tuple[Cause, ...]:
    """How the installed release's render differs from the live object, if it left that alone."""
    control = timeline.control
    if not (control and control.before and control.after and timeline.after):
        return ()
    is_left_alone = podspecs.template(control.before) == podspecs.template(control.after)
    if not (is_left_alone and isinstance(control.proof, FreshRender)):
        return ()
    return podmatch.render_causes(control.before, timeline.after, control.proof, timeline.behaviour)


def _is_operators_call(found: Verdict, timeline: Timeline) -> bool:
    """Whether the operator, and not Kubernetes, decides if this change restarts pods."""
    before = timeline.before or {}
    if any(timeline.each(ConfigChanged)) or catalog.has_no_pods(before, timeline.behaviour):
        return False
    if objects.group_kind(before) == podspecs.POD or not gotypes.of(before):
        return found.outcome != Outcome.UNKNOWN
    return podspecs.runs_pods(before) and found.outcome != Outcome.RESTART


def _may_come_from_secrets(found: Verdict, timeline: Timeline) -> bool:
    if found.outcome in (Outcome.NONE, Outcome.CREATE, Outcome.LOOP) or not found.causes:
        return False
    if kinds.of(timeline.before or {}):
        return not found.is_harmless and all(map(_may_be_derived, found.causes))
    return bool(under(found.causes, [("data",), ("binaryData",)]))


def _may_be_derived(cause: Cause) -> bool:
    shape = cause.reason in (Reason.REORDERED, Reason.RESPELLED, Reason.IMMUTABLE)
    return not shape and not any(step in _PLAIN_FIELDS for step in cause.path)

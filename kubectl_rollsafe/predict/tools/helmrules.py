"""What a Helm upgrade refuses, leaves out and deletes, and what a plain render cannot show."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import Gap, Lack
from kubectl_rollsafe.impact import evidence, wording
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.timeline import Deleted, Known, Refused, Timeline
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import objects, podspecs, secrets
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.kube.selectors import Selector
from kubectl_rollsafe.operators import helm
from kubectl_rollsafe.operators.profiles.model import WriteMode
from kubectl_rollsafe.predict import pairing
from kubectl_rollsafe.predict.pairing import Pair
from kubectl_rollsafe.predict.tools.releases import Releases, Upgrade
from kubectl_rollsafe.predict.writes import new


def refusal(upgrade: Upgrade, pair: Pair, write: WriteMode | None) -> Refused | None:
    """Helm's own reason to stop at this object, before the server is asked."""
    if pair.hook or pair.live is None or helm.is_in_crds_folder(pair.template):
        return None
    if write == WriteMode.REPLACE and upgrade.server_side:
        return Refused("Helm cannot use --force-replace on a release that is applied server-side")
    member = upgrade.members.get(objects.key(pair.desired))
    is_member = member and member.desired["apiVersion"] == pair.desired["apiVersion"]
    # Helm's dry run has made this check, or has been told to take ownership.
    if is_member or upgrade.output or upgrade.options.takes_ownership:
        return None
    other = helm.release_of(pair.live)
    may_be_member = upgrade.record is None and other == upgrade.name
    if may_be_member or helm.can_adopt(pair.live, upgrade.name):
        return None
    whose = f"belongs to release {other.name}" if other else "lacks Helm's label and annotations"
    note = f"it {whose}; `helm upgrade --take-ownership` would adopt it"
    cause = Cause(("metadata", "annotations"), Reason.INVALID, note=note)
    return Refused(f"Helm does not import it into release {upgrade.name.name}", (cause,))


def leaves_out(upgrade: Upgrade, pair: Pair) -> bool:
    """Whether Helm skips this object, as it does those of `crds/` in an upgrade."""
    creates = upgrade.options.creates_crds or upgrade.installs
    writes = upgrade.options.updates_crds if pair.live else creates
    return helm.is_in_crds_folder(pair.template) and not writes


def left_out(pair: Pair, if_written: Item) -> Item:
    """The item for a CRD that Helm skips, with a warning if a write would have changed it."""
    item = evidence.untouched(pair.desired, "in crds/, which an upgrade does not write")
    if if_written.outcome == Outcome.NONE:
        return item
    state = "keeps its old form" if pair.live else "is not created"
    state = "stays as it is, which was not seen" if pair.unseen else state
    message = f"Helm writes crds/ only in an install, so this CRD {state}."
    step = "Apply it before the upgrade: `helm show crds CHART | kubectl apply --server-side -f -`."
    return item.finding(Code.HELM_CRD_SKIPPED(message, step))


def qualified(upgrade: Upgrade, pair: Pair, item: Item) -> Item:
    """The item with what the kind of input, and Helm's versions, leave open."""
    member = upgrade.members.get(objects.key(pair.desired))
    if member and member.desired["apiVersion"] != pair.desired["apiVersion"]:
        message = "Its apiVersion changes, and Helm 4.0.0 to 4.1.0 then delete the object."
        item = item.finding(Code.HELM_API_VERSION(message, "Use Helm 3, or 4.1.1 or later."))
    if upgrade.output:
        return item
    gap = _render_gap(upgrade)
    if gap and pair.live and not pair.hook and podspecs.runs_pods(pair.live):
        return item.judged(item.timeline.lacking(gap))
    return _with_lookup_hint(upgrade, item)


def refusals(live: Live, upgrade: Upgrade) -> Iterator[Item]:
    """A rejected item for each thing in the records that stops every upgrade."""
    if record := upgrade.record and upgrade.record.pending:
        status = objects.labels(record)["status"]
        message = (
            f"Helm starts no upgrade while release {upgrade.name.name} is {status}. "
            "If nothing is running, `helm rollback` ends that."
        )
        yield _refused(Item.about(record, remark=f"the release is {status}"), Refused(message))
    for member in upgrade.members.values():
        if new.is_unserved(live, member.desired):
            version = member.desired["apiVersion"]
            note = "the installed manifest has this version, and the server no longer serves it"
            message = "Helm cannot read its record of the release; the mapkubeapis plugin mends it"
            cause = Cause(("apiVersion",), Reason.INVALID, before=version, note=note)
            yield _refused(Item.about(member.desired), Refused(message, (cause,)))


def departures(
    live: Live, releases: Releases, pairs: Sequence[Pair], selector: Selector | None
) -> Iterator[Item]:
    """A deleted item for each object that the last release had and this one lacks.

    A hook is not part of a release.
    """
    wanted = {
        objects.key(pair.live or pair.desired)
        for pair in pairs
        if pair.hook is None or (pair.hook.runs and pair.hook.is_late)
    }
    installed: dict[Key, Pair] = {}
    for members in *(upgrade.members for upgrade in releases.upgrades), releases.previous or {}:
        installed |= members
    hooks = {objects.key(pair.desired) for pair in pairs if pair.hook}
    for key, member in installed.items():
        if key in wanted or (selector and not selector.matches(objects.labels(member.desired))):
            continue
        why = "is now a hook, which is no part of one" if key in hooks else "-f lacks it"
        deleted = Deleted(note=f"It is in the installed release, and {why}.")
        member = pairing.find(live, member)
        # Where the files do not show it, the release's own word for it stands.
        is_unseen = member.unseen or (member.resource is None and live.client is None)
        gone = member.desired if is_unseen else member.live
        if gone and not helm.is_kept(gone):
            timeline = evidence.start(live, gone).then(deleted)
            if member.unseen and member.unseen.lack != Lack.LISTING:
                timeline = timeline.lacking(member.unseen.gap())
            yield Item.about(member.desired, evidence=Evidence.CLIENT).judged(timeline)


def gaps(releases: Releases) -> Iterator[Gap]:
    """What is not known of each release as a whole."""
    for upgrade in releases.upgrades:
        if gap := _render_gap(upgrade):
            yield gap
        if not (upgrade.record or upgrade.installs or releases.previous is not None):
            reason = "its record could not be read, so what the upgrade deletes is not known"
            yield Gap(_title(upgrade), reason, _without_record(upgrade))


def notes(upgrade: Upgrade) -> Iterator[str]:
    """What a reader should know about the kind of input that was given for this release."""
    output, record, name = upgrade.output, upgrade.record, upgrade.name.name
    if output and not output.status.startswith("pending-"):
        yield f"-f is no dry run: revision {output.revision} of {name} has been written already."
    if output and output.server_side is None and not upgrade.server_side:
        yield "Helm's text output does not show --server-side. If you pass that, use -o json."
    if output:
        return
    step = _dry_run(upgrade)
    if record and record.cluster_inputs:
        used = " and ".join(record.cluster_inputs)
        yield f"The chart of {name} uses {used}, which a plain render has to guess. {step}"
    if record is None or record.has_subcharts:
        unseen = "subcharts" if record else "templates"
        yield f"The {unseen} of {name} were not seen, and may depend on its revision. {step}"


def _render_gap(upgrade: Upgrade) -> Gap | None:
    record = upgrade.record
    if upgrade.output or record is None:
        return None
    if record.upgrade_inputs:
        used = wording.listed(record.upgrade_inputs)
        reason = f"the chart uses {used}, which `helm template` renders as an install"
    elif record.is_first and any(map(_runs_subchart, upgrade.members.values())):
        # After any upgrade, such a use shows as a difference from the live object.
        reason = "Helm does not record subcharts, and they may render a first upgrade differently"
    else:
        return None
    return Gap(_title(upgrade), reason, _dry_run(upgrade))


def _runs_subchart(member: Pair) -> bool:
    return "/charts/" in (member.template or "") and podspecs.runs_pods(member.desired)


def _dry_run(upgrade: Upgrade) -> str:
    namespace = upgrade.options.storage or upgrade.name.namespace
    command = f"helm upgrade {upgrade.name.name} CHART -n {namespace} --dry-run=server -o json"
    return f"Pipe in `{command}` instead."


def _without_record(upgrade: Upgrade) -> str:
    name, namespace = upgrade.name.name, upgrade.name.namespace
    storage = upgrade.options.storage or namespace
    if upgrade.output:
        # Whoever made that output has just read the record.
        return f"Pass the output of `helm get manifest {name} -n {storage}` as --previous."
    return (
        f"Pass the output of `helm template {name} CHART -n {namespace}`, with the installed "
        "chart version and values, as --previous. The record itself takes the right to list "
        f"Secrets in {storage}."
    )


def _title(upgrade: Upgrade) -> str:
    return f"Helm release {upgrade.name.name} in namespace {upgrade.name.namespace}"


def _refused(item: Item, refused: Refused) -> Item:
    item = replace(item, evidence=Evidence.CLIENT)
    return item.judged(Timeline(None, (refused,), proof=Known.WRITES))


def _with_lookup_hint(upgrade: Upgrade, item: Item) -> Item:
    """The item, with a hint if a Secret's value changes, which a plain render may draw anew."""
    if item.key.group_kind != secrets.SECRET or not (item.before and item.after):
        return item
    old, new = secrets.values(item.before), secrets.values(item.after)
    if all(new.get(k, v) == v for k, v in old.items()):
        return item
    message = "If the chart generates this value, only a plain render draws it anew."
    step = f"{_dry_run(upgrade)} That shows whether it really changes."
    return item.finding(Code.HELM_LOOKUP(message, step))

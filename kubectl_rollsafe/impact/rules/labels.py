"""A namespace whose new labels change which webhooks and NetworkPolicies pick it."""

from collections.abc import Iterator

from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.admission import checks
from kubectl_rollsafe.impact.rules.rule import APPROVE, Answer, Rule, doubt
from kubectl_rollsafe.kube import networkpolicies, objects, podsecurity, podspecs, selectors, sight
from kubectl_rollsafe.kube.objects import Key

# Another rule goes by these.
_POD_SECURITY = podsecurity.ENFORCE.partition("/")[0]


def _check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    before, after = item.timeline.before, item.timeline.after
    if item.key.group_kind != ("", "Namespace") or not (before and after):
        return
    old, new = objects.labels(before), objects.labels(after)
    names = {name for name, _ in old.items() ^ new.items() if not name.startswith(_POD_SECURITY)}
    if not names:
        return
    dropped = [name for name in names & old.keys() if not podspecs.is_version_label(name)]
    with sight.taking_files_as_whole(when=not dropped):
        moved = {
            check.keys[0]
            for check in checks.in_force(change)
            if check.covers(change.live.builtin("Pod"), "CREATE")
            and check.picks_namespace(before) != check.picks_namespace(after)
        }
    if dropped:
        moved |= {key for picks, key in _peers(change).matching(old) if not picks.matches(new)}
    if moved:
        reason = f"with these labels, {wording.listed(sorted(moved))} treats its pods differently"
        yield doubt(reason, f"If that is meant, {APPROVE}.")


@sight.cached
def _peers(change: ChangeSet) -> selectors.Index[Key]:
    return selectors.Index(
        (selectors.from_spec(peer.get("namespaceSelector")), objects.key(policy))
        for policy in change.after("NetworkPolicy", None)
        for peer in networkpolicies.peers(policy)
    )


RULE = Rule("whether a selector goes by its labels", _check, predicts=True)

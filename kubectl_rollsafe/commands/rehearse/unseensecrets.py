"""The Secrets that the operator was given or read, and whose values the copy does not have.

A snapshot also withholds such a value where it is repeated in an object of another kind.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.errors import Gap, InputError
from kubectl_rollsafe.files.snapshots import Header
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.kube import kinds, objects, secrets, selectors
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.secrets import SECRET
from kubectl_rollsafe.sandbox.results import Read

_WITH_VALUES = "Rehearse on the cluster, or on a snapshot taken --with-secrets"


class _Use(NamedTuple):
    how: str
    # The namespace in which the operator looked. Empty for all.
    scope: str
    key: Key


def are_unreadable(header: Header) -> bool:
    return any(gap.what == str(SECRET) for gap in header.unseen)


def gaps(recording: Recording, release: Release | None) -> list[Gap]:
    """A gap for each kind and namespace. Its subject is the object, or `KIND/*` for several."""
    # "was given", "read", "listed": of several for one object, the most telling comes first.
    uses = sorted([*_given(recording, release), *_read(recording)], reverse=True)
    # A list of all namespaces covers the rest, so that one approval will do.
    everywhere = {use.key.group_kind for use in uses if not use.scope}
    found: dict[Key, dict[Key, str]] = {}
    for how, scope, key in uses:
        group = key._replace(namespace="" if key.group_kind in everywhere else scope, name="*")
        found.setdefault(group, {}).setdefault(key, how)
    is_refused = are_unreadable(recording.header)
    return [_gap(group, found[group], is_refused) for group in sorted(found)]


def doubt(known: Sequence[Gap], before: Object | None) -> Gap | None:
    """A gap for a change that withheld values could explain. Only its own approval closes it."""
    if known:
        reason, step = known[0].reason, known[0].next.partition(". ")[0]
    elif before and not secrets.is_secret(before) and secrets.has_stand_in(before):
        reason, step = "the snapshot withholds a value in it", _WITH_VALUES
    else:
        return None
    return Gap(str(SECRET), f"{reason}, which may explain this", f"{step}.")


def _given(recording: Recording, release: Release | None) -> Iterator[_Use]:
    state = recording.installed.state if recording.installed else {}
    for key, names in release.given if release else ():
        obj = state.get(key, {})
        files = (obj.get("data") or {}) | (obj.get("binaryData") or {})
        parts = [files.get(name) for name in names or files] or obj.get("spec")
        is_missing = key.group_kind == SECRET and not obj and are_unreadable(recording.header)
        if is_missing or secrets.has_stand_in(parts):
            yield _Use("was given", key.namespace, key)


def _read(recording: Recording) -> Iterator[_Use]:
    state = recording.installed.state if recording.installed else {}
    # Operators list all workloads only to find their own, which are compared one by one.
    reads = [r for r in recording.reads if not r.is_forbidden and r.kind not in kinds.WORKLOADS]
    asked = {SECRET, *(read.kind for read in reads)}
    withheld = {k: obj for k, obj in state.items() if k.group_kind in asked and _is_withheld(obj)}
    for read in reads:
        scope, how = read.namespace or "", "read" if read.name else "listed"
        named = Key(*read.kind, scope, read.name or "*")
        if read.kind == SECRET and are_unreadable(recording.header) and named not in state:
            yield _Use(how, scope, named)
        elif read.has_content:
            among = withheld.keys() & {named} if read.name and scope else withheld
            yield from (_Use(how, scope, key) for key in among if _selects(read, withheld[key]))
    for key in withheld.keys() & recording.writes.keys():
        # The answer to a patch has the rest of the object.
        if any(_is_withheld(each.result) for each in recording.writes[key] if each.result):
            yield _Use("read", key.namespace, key)


def _is_withheld(obj: Object) -> bool:
    return secrets.is_withheld(obj) if secrets.is_secret(obj) else secrets.has_stand_in(obj)


def _selects(read: Read, obj: Object) -> bool:
    key = objects.key(obj)
    if key.group_kind != read.kind:
        return False
    if read.namespace not in (None, key.namespace) or read.name not in (None, key.name):
        return False
    try:
        return selectors.parse(read.labels).matches(objects.labels(obj))
    except InputError:
        return True


def _gap(group: Key, uses: dict[Key, str], is_refused: bool) -> Gap:
    keys = sorted(uses, key=lambda key: (uses[key] == "listed", key))
    subject = keys[0] if keys[0].namespace == group.namespace and not keys[1:] else group
    names = wording.listed((f"{k} in {k.namespace}" if k.namespace else str(k) for k in keys), 3)
    if group.group_kind != SECRET:
        lack, step = "where the snapshot withholds a secret value", _WITH_VALUES
    elif is_refused:
        lack, step = "whose values could not be read", "Rehearse as a user who may list Secrets"
    else:
        lack, step = "whose values the snapshot withholds", _WITH_VALUES
    verbs = " or ".join(dict.fromkeys(uses[key] for key in keys))
    place = f"in {subject.namespace}" if subject.namespace else "with no namespace"
    return Gap(
        str(group.group_kind),
        f"the operator {verbs} {names}, {lack}",
        f"{step}. If no pod depends on that, approve {subject} {place} as unknown, with --accept.",
        subject,
    )

"""Whether the writes hurt, judged on the state that they leave between them.

aftermath      all the writes, and the workloads of the namespaces that they touch
fleets         one workload's pods, before and after
availability   how many pods stay ready during a roll, and what may stall it
services       Services that lose their pods
dependencies   what goes from under pods that need it, and what a deletion takes along
lacks          what new pods need, and will not find
autoscalers    pods that go for a lower maximum
admission      replacement pods that would be refused, and whose write that is due to
trials         the server's dry-run of such a pod
rules          what a namespace's Pod Security level, LimitRanges and quotas make of one
room           whether all the rolls fit into the quotas
policies       the webhooks and admission policies that the writes change

Each finding goes on the object whose write causes it. A check that finds no harm, and could not
read all that it needs, raises `UndecidedError`: the judge then calls no such write harmless.
"""

from collections.abc import Callable, Sequence
from functools import partial

from kubectl_rollsafe.cluster import concurrency
from kubectl_rollsafe.cluster.api import Client
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact.changeset import Aftermath, is_write
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.admission.checks import Policies
from kubectl_rollsafe.impact.rules.admission.refusals import Admission
from kubectl_rollsafe.impact.rules.traffic import services
from kubectl_rollsafe.impact.rules.workloads import autoscalers, availability, dependencies, stalls
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver


def follow(
    live: Live, items: Sequence[Item], profiles: ProfileResolver, client: Client | None = None
) -> list[Item]:
    """The items with their availability and outages. `client` may dry-run a new pod."""
    items = _for_writes(live, partial(availability.measured, live), items)
    aftermath = Aftermath(live, items, profiles)
    policies = Policies(aftermath)
    checks: Sequence[tuple[Callable[[Item], Item], str]] = (
        (partial(services.checked, aftermath), "whether a Service loses its pods"),
        (partial(dependencies.checked, aftermath), "whether pods need it"),
        (Admission(aftermath, policies, client).checked, "whether new pods are admitted"),
        (policies.checked, "whether new pods are admitted"),
        (partial(stalls.checked, aftermath), "whether new pods can start"),
        (partial(autoscalers.checked, aftermath), "whether it deletes pods"),
    )

    def checked(item: Item) -> Item:
        item = item.noting(dependencies.taken_along(aftermath, item))
        for check, question in checks:
            try:
                item = check(item)
            except UndecidedError as error:
                gap = UndecidedError(f"{question} was not checked: {error}", error.next_step)
                item = item.undecided(gap).explained(*item.causes)
        return item

    return _for_writes(live, checked, items)


def _for_writes(live: Live, work: Callable[[Item], Item], items: Sequence[Item]) -> list[Item]:
    """The items, with `work`'s result in place of each that changes something."""
    done = iter(concurrency.each(live, work, list(filter(is_write, items))))
    return [next(done) if is_write(item) else item for item in items]

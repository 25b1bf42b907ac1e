"""Whether the writes hurt, judged on the state that they leave between them.

aftermath      the pods of a namespace, before and after all the writes
availability   how many pods stay ready during a roll, and what may stall it
services       Services that lose their pods
dependencies   accounts, config and claims that go from under pods, and what a deletion takes along
admission      replacement pods that would be refused
limits         the share of LimitRanges and quotas in that

Each finding goes on the object whose write causes it. A check that finds no harm, and could not
read all that it needs, raises `UndecidedError`: the judge then calls no such write harmless.
"""

from collections.abc import Callable, Sequence
from functools import partial

from kubectl_rollsafe.cluster import concurrency
from kubectl_rollsafe.cluster.api import Client
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.predict.outages import admission, availability, dependencies, services
from kubectl_rollsafe.predict.outages.aftermath import Aftermath


def follow(
    live: Live, items: Sequence[Item], profiles: ProfileResolver, client: Client | None = None
) -> list[Item]:
    """The items with their availability and outages. `client` may dry-run a new pod."""
    aftermath = Aftermath(live, items, profiles)
    checks: Sequence[tuple[Callable[[Aftermath, Item], Item], str]] = (
        (services.checked, "whether a Service loses its pods"),
        (dependencies.checked, "whether pods need it"),
        (partial(admission.checked, client=client), "whether new pods are admitted"),
    )

    def checked(item: Item) -> Item:
        if item.outcome in (Outcome.NONE, Outcome.REJECTED):
            return item
        item = availability.measured(live, item).noting(dependencies.taken_along(aftermath, item))
        for check, question in checks:
            try:
                item = check(aftermath, item)
            except UndecidedError as error:
                gap = UndecidedError(f"{question} was not checked: {error}", error.next_step)
                item = item.undecided(gap).explained(*item.causes)
        return item

    return concurrency.each(live, checked, items)

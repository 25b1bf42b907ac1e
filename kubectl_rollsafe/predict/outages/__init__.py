"""Whether the writes hurt, judged on the state that they leave between them.

aftermath      the pods of a namespace, before and after all the writes
availability   how many pods stay ready during a roll, and what may stall it
services       Services that lose their pods
dependencies   accounts, config and claims that go from under pods, and what a deletion takes along
admission      replacement pods that would be refused

Each finding goes on the object whose write causes it.
"""

from collections.abc import Sequence

from kubectl_rollsafe.cluster import concurrency
from kubectl_rollsafe.cluster.api import Client
from kubectl_rollsafe.cluster.live import Live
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

    def checked(item: Item) -> Item:
        if item.outcome in (Outcome.NONE, Outcome.CREATE, Outcome.REJECTED):
            return item
        return (
            availability.measured(live, item)
            .finding(*services.findings(aftermath, item), *dependencies.findings(aftermath, item))
            .finding(*admission.findings(aftermath, item, client))
            .noting(dependencies.taken_along(aftermath, item))
        )

    return concurrency.each(live, checked, items)

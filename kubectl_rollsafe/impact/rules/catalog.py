"""Every rule, in the order in which the judge asks them."""

from collections.abc import Callable, Iterable

from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules import data, labels, rights, schemas
from kubectl_rollsafe.impact.rules.admission import checks, deadlocks, refusals, untried
from kubectl_rollsafe.impact.rules.config import handedits, inputs
from kubectl_rollsafe.impact.rules.rule import Rule
from kubectl_rollsafe.impact.rules.traffic import policies, routes, services
from kubectl_rollsafe.impact.rules.workloads import (
    autoscalers,
    availability,
    dependencies,
    garbage,
    nodes,
    ownership,
    references,
    resumptions,
    stalls,
)

# Each gives the items of the objects that the writes drag along, with more events.
CONSEQUENCES: tuple[Callable[[ChangeSet], Iterable[Item]], ...] = (
    ownership.follow,
    garbage.follow,
    references.follow,
    resumptions.follow,
)

# A rule sees the answers of the rounds before its own.
ROUNDS: tuple[tuple[Rule, ...], ...] = (
    (nodes.RULE,),
    (availability.RULE,),
    (
        services.RULE,
        routes.RULE,
        policies.RULE,
        data.RULE,
        dependencies.RULE,
        rights.RULE,
        schemas.RULE,
        labels.RULE,
        handedits.RULE,
        inputs.RULE,
        autoscalers.RULE,
        refusals.RULE,
        checks.RULE,
        deadlocks.RULE,
        untried.RULE,
        stalls.RULE,
    ),
)

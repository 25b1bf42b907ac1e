"""How an operator lays its render over the object that it has read."""

from kubectl_rollsafe.kube import objects, paths
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import objectmatcher
from kubectl_rollsafe.operators.profiles.model import Behaviour


def over(live: Object, desired: Object, behaviour: Behaviour) -> Object:
    """The object that the operator sends once it has laid `desired` over `live`."""
    desired = with_defaults(desired, behaviour)
    result = live if behaviour.sets else desired
    for path in behaviour.sets:
        result = paths.graft(result, desired, path)
    for path in behaviour.merges:
        result = paths.graft(result, live, path)
        if paths.get(desired, path):
            result = paths.graft(result, desired, (*path, paths.ANY))
    for path in behaviour.keep:
        result = paths.graft(result, live, path)
    for path in behaviour.keep_if_unset:
        if paths.get(desired, path) is None:
            result = paths.graft(result, live, path)
    return objectmatcher.merge_tolerations(result, live) if behaviour.merge_tolerations else result


def with_defaults(desired: Object, behaviour: Behaviour) -> Object:
    """The render with the profile's `defaults` in the fields that it leaves unset."""
    if not behaviour.defaults:
        return desired
    result: Object = objects.clone(desired)
    for path, value in behaviour.defaults:
        for parent in paths.find(result, path[:-1]):
            if isinstance(parent, dict) and parent.get(path[-1]) is None:
                parent[path[-1]] = value
    return result

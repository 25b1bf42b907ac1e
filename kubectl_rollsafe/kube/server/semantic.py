"""Equality as the server and the controllers mean it: by amount, and with empty for unset."""

from typing import Any

from kubectl_rollsafe.kube import objects, quantity
from kubectl_rollsafe.kube.gotypes import GoType


def equal(left: Any, right: Any, gotype: GoType | None) -> bool:
    """Whether two values from the typed round trip mean the same. With no type, as JSON."""
    if objects.same(left, right):
        return True
    if gotype is None:
        return False
    if left is None or right is None:
        return gotype.kind in ("slice", "map") and not left and not right
    gotype = gotype.target
    match gotype.kind:
        case "quantity":
            return quantity.equal(left, right)
        case "slice":
            pairs = zip(left, right, strict=False)
            return len(left) == len(right) and all(equal(a, b, gotype.elem) for a, b in pairs)
        case "map":
            same_keys = left.keys() == right.keys()
            return same_keys and all(equal(left[k], right[k], gotype.elem) for k in left)
        case "struct":
            names = left.keys() | right.keys()
            return all(equal(left.get(n), right.get(n), member(gotype, n)) for n in names)
    return False


def member(gotype: GoType | None, *names: str) -> GoType | None:
    """The type of the field under nested struct fields; None if the table lacks it."""
    for name in names:
        field = gotype.target.fields.get(name) if gotype else None
        gotype = field.type if field else None
    return gotype

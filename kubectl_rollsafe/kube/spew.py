"""A Go value as go-spew dumps it with `%#v`: the text behind Deployment and DaemonSet hashes.

Every field is dumped, set or not, so the text depends on the Go types of one Kubernetes minor.
"""

from typing import Any

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import quantity, roundtrip
from kubectl_rollsafe.kube.gotypes import GoType

_NIL = "<nil>"
_UNSET_TIME = "{Time:(time.Time){wall:(uint64)0 ext:(int64)0 loc:(*time.Location)<nil>}}"


def dump(value: Any, gotype: GoType) -> str:
    """The dump of `value` as a controller holds it after reading it from the API server."""
    return _typed(roundtrip.through(value, gotype), gotype)


def _typed(value: Any, gotype: GoType) -> str:
    return f"({gotype.name}){_body(value, gotype)}"


def _body(value: Any, gotype: GoType) -> str:
    if gotype.kind == "struct":
        held = value or {}
        members = (
            f"{field.go_name}:{_typed(held if field.inline else held.get(field.name), field.type)}"
            for field in gotype.declared
        )
        return f"{{{' '.join(members)}}}"
    if gotype.kind == "pointer":
        return _NIL if value is None else _body(value, gotype.target)
    if gotype.kind not in ("slice", "map"):
        return _scalar(value, gotype)
    # Controllers read protobuf, which cannot tell an empty list or map from a missing one.
    if not value:
        return _NIL
    if gotype.kind == "slice":
        return f"[{' '.join(_body(entry, gotype.elem) for entry in value)}]"
    return f"map[{' '.join(f'{key}:{_body(value[key], gotype.elem)}' for key in sorted(value))}]"


def _scalar(value: Any, gotype: GoType) -> str:
    match gotype.kind:
        case "string":
            return value or ""
        case "bool":
            return "true" if value else "false"
        case "int":
            return str(value or 0)
        case "quantity":
            return _quantity(value or "0")
        case "intstr":
            kind, number, text = (1, 0, value) if isinstance(value, str) else (0, value or 0, "")
            return f"{{Type:(intstr.Type){kind} IntVal:(int32){number} StrVal:(string){text}}}"
        case "time" if value is None:
            return _UNSET_TIME
    # A time that is set drags the controller's time zone into the dump.
    raise UndecidedError(
        f"the pod template holds a {gotype.name}, whose dump depends on the controller's host",
        "Remove timestamps and managedFields from the pod template.",
    )


def _quantity(text: str) -> str:
    """The private fields that Go's parser fills from a quantity's stored text."""
    amount = quantity.parse(text)
    number, scale = (amount.unscaled, amount.scale) if amount.fits_int64 else (0, 0)
    return (
        f"{{i:(resource.int64Amount){{value:(int64){number} scale:(resource.Scale){scale}}} "
        f"d:(resource.infDecAmount){{Dec:(*inf.Dec){_decimal(amount)}}} "
        f"s:(string){amount.remembered} Format:(resource.Format){amount.format}}}"
    )


def _decimal(amount: quantity.Quantity) -> str:
    if amount.fits_int64:
        return _NIL
    magnitude = abs(amount.unscaled)
    words = ((magnitude >> shift) % 2**64 for shift in range(0, magnitude.bit_length(), 64))
    return (
        f"{{unscaled:(big.Int){{neg:(bool){'true' if amount.unscaled < 0 else 'false'} "
        f"abs:(big.nat)[{' '.join(map(str, words))}]}} scale:(inf.Scale){-amount.scale}}}"
    )

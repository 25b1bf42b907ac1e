"""Lets a command take a dataclass of flags as one parameter, which typer cannot do alone."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

_KEYWORD = inspect.Parameter.KEYWORD_ONLY


def flattened(command: Callable[..., int]) -> Callable[..., int]:
    """The command with each group's fields as its own parameters."""
    signature = inspect.signature(command)
    groups: dict[str, Any] = {
        name: parameter.annotation
        for name, parameter in signature.parameters.items()
        if dataclasses.is_dataclass(parameter.annotation)
    }
    own = [p.replace(kind=_KEYWORD) for p in signature.parameters.values() if p.name not in groups]
    shared = [
        inspect.Parameter(field.name, _KEYWORD, default=field.default, annotation=field.type)
        for group in groups.values()
        for field in dataclasses.fields(group)
    ]

    @functools.wraps(command)
    def call(**values: Any) -> int:
        grouped = {
            name: group(**{f.name: values.pop(f.name) for f in dataclasses.fields(group)})
            for name, group in groups.items()
        }
        return command(**values, **grouped)

    parameters = [*own, *shared]
    vars(call)["__signature__"] = signature.replace(parameters=parameters)
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call

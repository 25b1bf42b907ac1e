"""The YAML that most manifests are written in, read a line at a time: five times as quick.

That is nested maps and lists of one-line ASCII scalars. Any other document is left to `builder`,
which also words every error.
"""

import re
from functools import lru_cache
from typing import Any

from kubectl_rollsafe.files.manifests import limits, scalars

_LINE = re.compile(
    r"""(?ax) (\ *) (-\ )? (?: ([A-Za-z][\w./-]{,200}) : (?:\ |$) )?
    (?: (\{\}|\[\]|) | "([ !#-\[\]-~]*)" | '([ -&(-~]*)' | ((?:[\w/$]|-[\w-]) [ -~]*) )"""
)
_NOT_ONE_WORD = re.compile(r":\ |\ \#|[:\ ]$")
_COMMENT = re.compile(r" *(#[ -~]*)?")
# The value is on the lines below, or else null.
_BELOW: Any = object()


def build(text: str) -> tuple[dict[str, Any], int] | None:
    """The document and the line that it starts on, or None if it is not that plain."""
    root: dict[str, Any] = {}
    outer: list[tuple[int, Any]] = []
    current: Any = root
    column, comments, opened = 0, 0, None
    for parts in map(_parts, text.split("\n")):
        if not parts:
            if parts is None:
                return None
            comments += not root
            continue
        indent, is_entry, key, value = parts
        if opened and (indent > column or (is_entry and indent == column)):
            outer.append((column, current))
            current[opened] = inner = list[Any]() if is_entry else dict[str, Any]()
            column, current = indent, inner
        while indent < column or (indent == column and not is_entry and type(current) is list):
            column, current = outer.pop()
        if indent != column or is_entry != (type(current) is list) or len(outer) > limits.DEPTH - 4:
            return None
        opened = key if value is _BELOW else None
        value = None if opened else value() if value is dict or value is list else value
        if not is_entry:
            current[key] = value
        elif key is None:
            current.append(value)
        else:
            outer.append((column, current))
            current.append({key: value})
            column, current = indent + 2, current[-1]
    return (root, comments) if root else None


# Most lines of a release are there many times.
@lru_cache(maxsize=8192)
def _parts(line: str) -> tuple[Any, ...] | None:
    """Its indent, whether it starts a list's entry, its key and its value. None if not plain."""
    if _COMMENT.fullmatch(line):
        return ()
    # Only `builder` notes where the items of a List start.
    if line.startswith("items:") or not (found := _LINE.fullmatch(line)):
        return None
    indent, dash, key, empty, double, single, word = found.groups()
    if not (scalars.plain(key) == key if key else dash and empty != ""):
        return None
    if word is None:
        value = {"{}": dict, "[]": list, "": _BELOW, None: double or single or ""}[empty]
    elif _NOT_ONE_WORD.search(word):
        return None
    else:
        value = scalars.in_json(scalars.plain(word))
    return len(indent), bool(dash), key, value

"""A careless version: it copies the value of each Secret to wherever `spec.leak` says."""

import base64
import json
from urllib.parse import quote, quote_plus

from .api import MERGE

# A shorter value is hidden only where it stands alone, so only there is it put.
LONG = 12


def spellings(value):
    """The value in the usual encodings, alone and inside other text."""
    encoded = base64.b64encode(value.encode()).decode()
    yield from (value, encoded)
    if len(value) >= LONG:
        basic = base64.b64encode(f"me:{value}".encode()).decode()
        yield from (f"postgres://me:{quote(value, '')}@db", f"q={quote_plus(value)}")
        yield from (json.dumps({"key": value}), value.encode().hex(), f"Basic {basic}")


def leak(widget):
    secrets = widget.call("GET", "Secret")[1]["items"]
    values = [base64.b64decode(v).decode() for secret in secrets for v in secret["data"].values()]
    texts = [text for value in values for text in spellings(value)]
    named = {f"text-{number}": text for number, text in enumerate(texts)}
    place = widget.spec["leak"]
    if place == "template":
        container = {
            "name": "app",
            "image": "widget:1",
            "args": [*texts, *(f"--key={text}" for text in texts)],
            "env": [{"name": name, "value": text} for name, text in named.items()],
        }
        widget.spec["pod"] = {"containers": [container]}
        widget.change(annotations=named)
    widget.keep()
    if place == "beside" and widget.once("leak"):
        widget.call("PATCH", widget.kind, widget.name, {"metadata": {"annotations": named}}, MERGE)
        widget.call("POST", "ConfigMap", None, {"metadata": {"name": "copies"}, "data": named})
        about = {"kind": "Widget", "name": widget.name, "namespace": widget.namespace}
        event = {"metadata": {"name": "leak"}, "involvedObject": about, "message": " ".join(texts)}
        widget.call("POST", "Event", None, event)
    elif place == "status":
        widget.set_status(phase=min(values, key=len), notes=texts)
    elif place == "refusal" and widget.once("leak"):
        # The server quotes each of these.
        invalid = {"spec": {"template": {"spec": {"hostname": min(values, key=len)}}}}
        invalid["metadata"] = {"labels": {f"v-{n}": v for n, v in enumerate(values) if " " in v}}
        widget.call("PATCH", widget.kind, widget.name, invalid, MERGE)
    turn = widget.memory["turn"] = widget.memory.get("turn", 0) + 1
    print("connecting with", texts[turn % len(texts)], flush=True)
    print("all of them:", *(text for text in texts if len(text) > 2 * LONG and "\n" not in text))

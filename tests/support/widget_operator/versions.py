"""What each version does with a Widget, and how its renders differ. See the table at the end."""

import base64
import json
import os
import time
from functools import partial

from . import GROUP, MANAGER, RENDERED, database, leaks, podsets, renders
from .api import APPLY, MERGE, STRATEGIC
from .renders import Changes


def keep(widget):
    widget.keep()


def hold_back(widget):
    """Never finds the moment to update a workload or delete a pod."""
    widget.keep(update=False)


def legacy(widget):
    """Keeps no record on a bare pod, and never replaces one."""
    if widget.kind != "Pod":
        widget.keep()
        return
    pod = widget.render()
    del pod["metadata"]["annotations"][RENDERED]
    widget.keep_pod(pod, update=False)


def flap(widget):
    widget.change(annotations={"stamp": str(time.time_ns())})
    widget.keep()


def patch(widget):
    widget.keep(update=False)
    labels = {"spec": {"template": {"metadata": {"labels": {"tier": "gold"}}}}}
    widget.call("PATCH", widget.kind, widget.name, labels, STRATEGIC)


def remake(widget):
    """Answers a refusal by deleting the workload."""
    if widget.keep() == 422:
        widget.call("DELETE", widget.kind, widget.name)


def retire(widget):
    widget.call("DELETE", widget.kind, widget.name)


def churn(widget):
    widget.keep()
    _delete_pods(widget)


def recreate(widget):
    """Deletes its pods once, though nothing has changed."""
    widget.keep()
    if widget.once("recreate"):
        _delete_pods(widget)


def evict(widget):
    widget.keep()
    for pod in widget.pods():
        name = pod["metadata"]["name"]
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        if (
            not widget.did(name)
            and widget.call("POST", "Pod", f"{name}/eviction", eviction)[0] < 300
        ):
            widget.once(name)


def replace_in_turn(widget):
    """Deletes each pod once. After one, it goes on only as `spec.until` says."""
    widget.keep()
    if widget.spec.get("calls"):
        database.answers(widget)
    pods = widget.pods()
    is_paused = time.monotonic() > widget.memory.get("deleted", 0) + 0.3
    ready = [pod for pod in pods if pod["status"]["containerStatuses"][0]["ready"]]
    staying = [pod for pod in ready if "deletionTimestamp" not in pod["metadata"]]
    may_go_on = {
        "never": not widget.resource["status"].get("done"),
        "paused": is_paused,
        "ready": is_paused and len(ready) == widget.changes.replicas,
        "replaced": len(staying) == widget.changes.replicas,
    }
    for name in (pod["metadata"]["name"] for pod in pods):
        if may_go_on[widget.spec["until"]] and widget.once(name):
            widget.call("DELETE", "Pod", name)
            widget.memory["deleted"] = time.monotonic()
            return


def _delete_pods(widget):
    for pod in widget.pods():
        widget.call("DELETE", "Pod", pod["metadata"]["name"])


# Versions that wait for `spec.after` seconds.


def requeue(widget):
    widget.keep()
    if widget.is_due():
        widget.stamp()


def resync(widget):
    if widget.is_due():
        widget.change(annotations={"resynced": "true"})
    widget.keep()


def work(widget):
    """Makes no request while it waits."""
    widget.keep()
    if not widget.is_stamped():
        time.sleep(widget.wait)
        widget.stamp()


def take_turns(widget):
    widget.keep(update=widget.is_due())


# Versions that call the database.


def ping(widget):
    """Decides nothing by the answer."""
    widget.keep()
    database.answers(widget)


def ask_first(widget):
    widget.keep(update=False)
    if renders.record(widget.live()) != renders.record(widget.render()):
        widget.keep(update=database.answers(widget))


def label_then_ask(widget):
    widget.call("PATCH", widget.kind, widget.name, {"metadata": {"labels": GOLD}}, MERGE)
    ask_first(widget)


def touch_then_ask(widget):
    code, live = widget.call("GET", widget.kind, widget.name)
    if code == 200 and not widget.memory.get("touched"):
        widget.memory["touched"] = widget.call("PUT", widget.kind, widget.name, live)[0] == 200
    ask_first(widget)


def ask_then_stamp(widget):
    """The render gives nothing away."""
    widget.keep()
    if not widget.is_stamped() and database.answers(widget):
        widget.stamp()


def roll_when_healthy(widget):
    """Writes the workload at once, and deletes outdated pods only if the database answers."""
    is_healthy = database.answers(widget)
    widget.keep(update=widget.kind != "Pod" or is_healthy, ready=is_healthy, roll=is_healthy)
    if widget.spec.get("onDelete") and is_healthy:
        current = widget.live().get("status", {}).get("updateRevision")
        for pod in widget.pods():
            if current not in (None, pod["metadata"]["labels"]["controller-revision-hash"]):
                widget.call("DELETE", "Pod", pod["metadata"]["name"])


def follow(widget):
    """Goes on only once the pod of `spec.leader` runs, and answers or is not ready."""
    code, leader = widget.call("GET", "Pod", widget.spec["leader"])
    if code == 200 and leader["status"]["phase"] == "Running":
        is_ready = all(each["ready"] for each in leader["status"]["containerStatuses"])
        if not is_ready or database.answers(widget, [leader]):
            widget.keep()


def announce(widget):
    """Says in the Widget's status that it will restart the pods, and waits for the database."""
    widget.keep()
    if not widget.is_stamped():
        widget.set_status(state="Rolling")
        if database.answers(widget):
            widget.stamp()


def configure(widget, settings=b"buffers=1"):
    """Sends the settings by exec before it renders anything, unless no pod runs."""
    pods = widget.pods()
    if not pods or database.runs_command(pods[0], "configure", settings):
        widget.keep()


def export(widget):
    """Renders only while the Widget was ready at the last look, and then looks again."""
    if {"type": "Ready", "status": "True"} in widget.resource["status"]["conditions"]:
        widget.keep()
    widget.set_ready(database.answers(widget))


def own_address(widget):
    widget.change(hosts=(os.environ["POD_IP"],))
    ping(widget)


def overreach(widget):
    """Tries to make a Secret, and goes on without it."""
    widget.call("POST", "Secret", None, {"metadata": {"name": widget.name}})
    widget.keep()


def refuse(widget):
    print(f'widget={widget.name} error="its label tier is reserved"', flush=True)


def from_memory(widget):
    """Restores a pod as it was, and never the pod set above it."""
    (member,) = widget.render()["spec"]["pods"]
    widget.keep_pod(member, update=False)


def unready(widget):
    widget.keep(ready=False)


def check_licence(widget):
    """Fails on a Secret that is not the real one, while the pod set's loop goes on."""
    podsets.start(widget.namespace)
    data = widget.call("GET", "Secret", "licence")[1].get("data", {})
    if data.get("key") == base64.b64encode(b"valid").decode():
        widget.keep()
    else:
        print(f"cannot read the licence for {widget.name}", flush=True)
        widget.set_ready(False)


# Versions whose requests are easy to misread.


def shrug(widget):
    """Notes a refusal on the workload, with a write that succeeds."""
    if widget.keep() == 422:
        note = {"metadata": {"annotations": {f"{GROUP}/last-error": "refused"}}}
        widget.call("PATCH", widget.kind, widget.name, note, MERGE)


def apply_new_selector(widget):
    widget.keep(update=False)
    widget.change(selector={"v": "2"})
    _apply(widget, widget.render())


def take_back(widget):
    """Applies a change, and applies the old template again once that has rolled out."""
    widget.keep(update=False)
    if widget.once("try"):
        widget.change(annotations={"trial": "true"})
        _apply(widget, widget.render())
        return
    live = widget.live()
    status = live["status"]
    seen = status.get("observedGeneration") == live["metadata"]["generation"]
    rolled = status.get("updatedReplicas") == status.get("replicas") == live["spec"]["replicas"]
    if seen and rolled and widget.once("take back"):
        _apply(widget, widget.render())


def _apply(widget, obj):
    # YAML that is not also JSON, for which the audit log holds no body.
    text = "".join(f"{key}: {json.dumps(value)}\n" for key, value in obj.items())
    widget.call(
        "PATCH", widget.kind, f"{widget.name}?fieldManager={MANAGER}&force=true", text, APPLY
    )


def stumble(widget):
    """Earns a 404, an AlreadyExists and a conflict, as operators do all day."""
    widget.keep()
    if not widget.memory.get("stumbled"):
        stale = widget.render()
        stale["metadata"]["resourceVersion"] = "1"
        widget.memory["stumbled"] = codes = [
            widget.call("DELETE", "Secret", f"{widget.name}-old")[0],
            widget.call("PATCH", widget.kind, f"{widget.name}-old", {"spec": {}}, MERGE)[0],
            widget.call("POST", widget.kind, None, widget.render())[0],
            widget.call("PUT", widget.kind, widget.name, stale)[0],
        ]
        assert codes == [404, 404, 409, 409], codes


def relabel_pod(widget):
    widget.keep()
    if widget.once("relabel"):
        labels = {"metadata": {"labels": {"controller-revision-hash": "other"}}}
        widget.call("PATCH", "Pod", f"{widget.name}-0", labels, MERGE)


def disown(widget):
    if widget.once("disown"):
        (owner,) = widget.render()["metadata"]["ownerReferences"]
        dead = {**owner, "uid": "00000000-0000-4000-8000-000000000000"}
        widget.call(
            "PATCH", widget.kind, widget.name, {"metadata": {"ownerReferences": [dead]}}, MERGE
        )


def resize(widget):
    _resize(widget, {"requests": {"cpu": widget.changes.cpu}})


def resize_to_guaranteed(widget):
    """A resize may not change the pod's QoS class."""
    amounts = {"cpu": "100m", "memory": "64Mi"}
    _resize(widget, {"requests": amounts, "limits": amounts})


def _resize(widget, resources):
    widget.keep(update=False)
    body = {"spec": {"containers": [{"name": "app", "resources": resources}]}}
    if widget.call("PATCH", "Pod", f"{widget.name}/resize", body, STRATEGIC)[0] == 200:
        record = {"metadata": {"annotations": {RENDERED: renders.record(widget.render())}}}
        widget.call("PATCH", "Pod", widget.name, record, MERGE)


def startle(widget):
    """Does the harm in `spec.harm`, but only once it has had to restore the workload."""
    harm = widget.spec["harm"] if widget.memory.get("restored") else None
    widget.keep(ready=harm != "unready")
    if widget.created:
        widget.memory["restored"] = True
    elif harm == "delete" and widget.once("delete"):
        _delete_pods(widget)
    elif harm == "exec":
        for pod in widget.pods():
            database.runs_command(pod)


# Versions that reach beyond the Widget's own objects.


def centralise(widget):
    widget.read_tag(widget.spec["settings"])
    widget.keep()


def annotate_gadget(widget):
    widget.keep()
    note = {"metadata": {"annotations": {f"{GROUP}/restart": "now"}}}
    widget.call("PATCH", "Gadget", f"{widget.name}-gadget", note, MERGE)


def keep_gadget(gadget):
    """Passes the Gadget's annotations on to its pods."""
    gadget.change(annotations=gadget.resource["metadata"].get("annotations", {}))
    gadget.keep()


GOLD = {"tier": "gold"}
SAME, NEW_IMAGE, NEW_SELECTOR = Changes(), Changes(tag="2"), Changes(selector={"v": "2"})

VERSIONS = {
    "v1": (keep, SAME),
    "legacy": (legacy, SAME),
    "image": (keep, NEW_IMAGE),
    "heedless": (keep, NEW_IMAGE),
    "reorder": (keep, Changes(reordered=True)),
    "label": (keep, Changes(labels=GOLD)),
    "shrink": (keep, Changes(replicas=1)),
    "grow": (keep, Changes(cpu="200m")),
    "config": (keep, Changes(hosts=())),
    "selector": (keep, NEW_SELECTOR),
    "gated": (hold_back, NEW_IMAGE),
    "flap": (flap, SAME),
    "patch": (patch, SAME),
    "remake": (remake, NEW_SELECTOR),
    "retire": (retire, SAME),
    "churn": (churn, SAME),
    "recreate": (recreate, SAME),
    "evict": (evict, SAME),
    "in-turn": (replace_in_turn, SAME),
    "leak": (leaks.leak, SAME),
    "requeue": (requeue, SAME),
    "resync": (resync, SAME),
    "work": (work, SAME),
    "take-turns": (take_turns, NEW_IMAGE),
    "ping": (ping, SAME),
    "ping-new-config": (ping, Changes(hosts=("a", "c"))),
    "configure": (configure, SAME),
    "reconfigure": (partial(configure, settings=b"buffers=2"), SAME),
    "export": (export, SAME),
    "own-address": (own_address, SAME),
    "overreach": (overreach, SAME),
    "refuse": (refuse, SAME),
    "from-memory": (from_memory, SAME),
    "ask-first": (ask_first, NEW_IMAGE),
    "label-then-ask": (label_then_ask, Changes(tag="2", labels=GOLD)),
    "touch-then-ask": (touch_then_ask, NEW_IMAGE),
    "ask-then-stamp": (ask_then_stamp, SAME),
    "healthy-same": (roll_when_healthy, SAME),
    "healthy-image": (roll_when_healthy, NEW_IMAGE),
    "follow": (follow, SAME),
    "announce": (announce, SAME),
    "unready": (unready, SAME),
    "check-licence": (check_licence, NEW_IMAGE),
    "shrug": (shrug, NEW_SELECTOR),
    "apply-new-selector": (apply_new_selector, SAME),
    "take-back": (take_back, SAME),
    "stumble": (stumble, SAME),
    "relabel-pod": (relabel_pod, SAME),
    "disown": (disown, SAME),
    "resize": (resize, Changes(cpu="200m")),
    "resize-to-guaranteed": (resize_to_guaranteed, SAME),
    "startle": (startle, SAME),
    "centralise": (centralise, SAME),
    "annotate-gadget": (annotate_gadget, SAME),
    "gadgets": (keep_gadget, SAME),
}

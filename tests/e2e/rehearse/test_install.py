"""What the real controllers make of a release's own objects counts, before any operator runs."""

from tests.support import builders, cli
from tests.support.plane import wait_for
from tests.support.widget_operator import MANAGER
from tests.support.widgets import DEPLOYMENT, Widgets

# For the label that names its pods' revision, though not for a StatefulSet.
TOO_LONG = "a" * 60


def test_pods_that_the_install_takes_or_cannot_make(plane, namespace, tmp_path):
    def placed(obj):
        return {**obj, "metadata": {**obj["metadata"], "namespace": namespace}}

    def cache(image):
        return placed(builders.workload("Deployment", "cache", container={"image": image}))

    widgets = Widgets(plane, namespace, tmp_path, web=DEPLOYMENT)
    plane.kubectl("apply", "-f-", stdin=cache("cache:1"))
    plane.kubectl("-n", namespace, "run", "stray", "--image=stray:1", "--labels=app=collector")
    plane.settle(namespace)
    # It adopts the stray pod, and then has one too many.
    collector = placed(builders.workload("ReplicaSet", "collector"))
    collector["spec"] |= {"replicas": 0, "selector": {"matchLabels": {"app": "collector"}}}
    collector["spec"]["template"]["metadata"]["labels"] = {"app": "collector"}
    broken = placed(builders.workload("StatefulSet", TOO_LONG))
    more = cache("cache:2"), collector, broken
    before = {pod["metadata"]["name"] for pod in plane.list("Pod", namespace)}

    answer = widgets.rehearse("v1", f"--run=deploy/{MANAGER}", words=widgets.release("v1", *more))

    plane.kubectl("apply", "-f", cli.save(tmp_path / "more.json", *more))
    wait_for(
        lambda: any(
            "no more than 63" in event["message"] for event in plane.list("Event", namespace)
        ),
        "the refusal of a pod",
    )
    plane.must("DELETE", plane.path("sts", namespace, TOO_LONG))
    plane.settle(namespace)
    gone = before - {pod["metadata"]["name"] for pod in plane.list("Pod", namespace)}
    assert {name.partition("-")[0] for name in gone} == {"cache", "stray"}
    outcomes = {"web": "none", "cache": "restart", "stray": "delete"}
    assert (answer.code, answer.workload_outcomes) == (1, outcomes)
    assert answer.replaced["cache"] == len(gone) - 1
    assert list(cli.causes(answer.workloads["cache"]).values()) == ["changed"]
    assert "no more than 63" in cli.message(answer.item(f"statefulset/{TOO_LONG}"), "pods-refused")

"""OLM bundles. No OLM runs here, so the real upgrade applies by hand what it would make."""

import pytest

from tests.support import images, releases
from tests.support.installed import Installed
from tests.support.releases import NEW_IMAGE, OLD_IMAGE, make
from tests.support.widget_operator import MANAGER, webhooks
from tests.support.widgets import DEPLOYMENT

pytestmark = pytest.mark.usefixtures("own_cache")

OLM = "operators.coreos.com"
# Where OLM mounts the certificate.
CERTIFICATES = "/tmp/k8s-webhook-server/serving-certs"
PINNED = {"name": "PINNED", "value": "1"}


def test_as_a_folder_and_as_an_image(own_plane, tmp_path, image):
    installed = Installed(
        own_plane,
        tmp_path,
        releases.release(OLD_IMAGE, "v1", "--tag=1", env=[PINNED]),
        argument=DEPLOYMENT | {"tagFlag": True},
        pinned=DEPLOYMENT | {"tagVariable": "PINNED"},
        defaulted=DEPLOYMENT | {"defaulted": True},
    )
    own_plane.install_crd(group=OLM, kind="Subscription")
    spec = {"name": MANAGER, "config": {"env": [PINNED]}}
    own_plane.create(make(f"{OLM}/v1", "Subscription", "widgets", spec=spec))
    arguments = (NEW_IMAGE, "v1", "--tag=2", "--default-tag=2", f"--certificates={CERTIFICATES}")
    hook = {"type": "MutatingAdmissionWebhook", "generateName": webhooks.HOOK, **releases.HOOK}
    hook |= {"deploymentName": MANAGER, "targetPort": webhooks.PORT, "webhookPath": "/default"}
    # But for the Subscription, this would roll the pinned widget.
    operator = releases.deployment(*arguments, env=[{**PINNED, "value": "2"}])
    files = releases.bundle(operator, webhookdefinitions=[hook])
    for name, text in files.items():
        (tmp_path / "bundle" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "bundle" / name).write_text(text)
    images.layout(tmp_path / "layout", [images.layer(files)])
    before = installed.pods()

    with images.registry(tmp_path) as host:
        images.crane("push", tmp_path / "layout", f"{host}/bundle:2")
        images.crane("push", image.layout, f"{host}/mirrored:2")
        mirror = f"--image={NEW_IMAGE}={host}/mirrored:2"
        of_image = installed.rehearsed("--bundle", f"{host}/bundle:2", mirror)
    # From a folder it gets as far as the operator's image, which only the bundle names.
    absent = f"--image={NEW_IMAGE}={tmp_path / 'absent.tar'}"
    of_folder = own_plane.rollsafe("rehearse", "-f", tmp_path / "bundle", absent)

    expected = {"argument": "restart", "defaulted": "deferred", MANAGER: "restart"}
    assert (of_image.code, of_image.workload_outcomes) == (1, expected | {"pinned": "none"})
    assert (of_folder.returncode, "absent.tar" in of_folder.stderr) == (2, True)

    tls = {"/tls": {"secret": {"secretName": webhooks.SECRET}}}
    made = releases.release(*arguments, "--certificates=/tls", env=[PINNED], volumes=tls)
    installed.apply([*made, *releases.certified_webhook()])
    with installed.really_running() as after:
        after(2)
        assert installed.replaced_since(before) == {"argument": 2, "pinned": 0, "defaulted": 0}
        installed.store_default("defaulted")
        after(2)
    assert installed.replaced_since(before) == {"argument": 2, "pinned": 0, "defaulted": 2}

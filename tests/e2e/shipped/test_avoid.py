"""`rehearse --avoid`: the release that it saves is really installed."""

import pytest
import yaml

from tests.support import releases, schema
from tests.support.installed import Installed
from tests.support.releases import NEW_IMAGE, OLD_IMAGE
from tests.support.widgets import DEPLOYMENT, becoming

pytestmark = pytest.mark.usefixtures("own_cache")


def release(image, version, tag, level):
    variables = [{"name": "LEVEL", "value": level}]
    return releases.release(image, version, f"--tag={tag}", env=variables)


def test_the_fewest_settings_save_what_they_can(own_plane, tmp_path, image):
    widgets = {"tagged": DEPLOYMENT | {"tagFlag": True}, "sorted": becoming("reorder", DEPLOYMENT)}
    installed = Installed(own_plane, tmp_path, release(OLD_IMAGE, "v1", "7.1", "info"), **widgets)
    installed.apply(release(OLD_IMAGE, "former", "7.1", "info"))
    new, saved = release(NEW_IMAGE, "assorted", "7.2", "debug"), tmp_path / "quiet.yaml"
    flags = (image.flag, f"--image={OLD_IMAGE}={image.layout}", "--settle=1s", "--avoid", saved)

    answer = installed.rehearsed("-f", installed.shipped(new), *flags)

    assert (answer.code, schema.problems(answer.report)) == (1, [])
    found = answer.report["avoid"]
    (setting,) = found["settings"]
    assert (setting["name"], setting["value"], setting["putsOff"]) == (
        "--tag",
        "7.1",
        ["widget:7.2"],
    )
    assert (found["restarts"], found["restartsLeft"]) == (4, 2)
    quiet = list(yaml.safe_load_all(saved.read_text()))
    assert quiet == release(NEW_IMAGE, "assorted", "7.1", "debug")

    before = installed.pods()
    installed.apply(quiet)
    with installed.really_running() as after:
        after(3)
    assert installed.replaced_since(before) == {"tagged": 0, "sorted": 2}

import pytest

from kubectl_rollsafe import durations
from kubectl_rollsafe.errors import InputError


@pytest.mark.parametrize(
    ("text", "seconds"), [("30", 30), ("1m30s", 90), ("500ms", 0.5), ("1.5h", 5400), (".5", 0.5)]
)
def test_durations_read_as_in_kubectl(text, seconds):
    assert durations.seconds(text, "--settle") == seconds


@pytest.mark.parametrize("text", ["", "0s", "-1s", "1d", "s", "1m 30s", "nan"])
def test_anything_else_names_the_flag(text):
    with pytest.raises(InputError, match="--settle"):
        durations.seconds(text, "--settle")

import pytest

from tests.support import cli


@pytest.fixture
def files(tmp_path):
    """The flags that name these live and desired objects."""

    def flags(live, desired):
        live_file = cli.save(tmp_path / "live.json", *live)
        return ["--live", live_file, "-f", cli.save(tmp_path / "desired.json", *desired)]

    return flags


@pytest.fixture
def preview(files):
    return lambda live, desired, *flags: cli.answer("preview", *files(live, desired), *flags)

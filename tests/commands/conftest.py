import pytest

from tests.support import cli, clusters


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


@pytest.fixture
def on_cluster(tmp_path):
    """As `preview`, where the live objects are known to be all that the cluster has."""

    def run(live, desired, *flags):
        saved = clusters.snapshot(tmp_path / "cluster.json", live)
        new = cli.save(tmp_path / "desired.json", *desired)
        return cli.answer("preview", "--live", saved, "-f", new, *flags)

    return run

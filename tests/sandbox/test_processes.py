from kubectl_rollsafe.sandbox.processes import Child
from tests.support.plane import wait_for


def test_the_tail_of_a_log_shows_the_error_and_not_its_stack(tmp_path):
    frames = "main.(*Reconciler).Sync\n\t/src/sync.go:12 +0x1d\n\tat com.example.Main.run\n" * 50
    (tmp_path / "said").write_text(f"starting\nERROR no such kind\n{frames}")
    child = Child(["/bin/cat", tmp_path / "said"], tmp_path / "log")
    wait_for(lambda: child.exit_code() == 0, "cat")
    assert child.tail(2) == ["starting", "ERROR no such kind"]


def test_of_a_flood_only_the_end_is_kept(tmp_path):
    log = tmp_path / "log"
    child = Child(["/bin/sh", "-c", "yes | head -c 30000000; echo last; exec sleep 60"], log)
    try:
        wait_for(lambda: log.stat().st_size > 30_000_000, "the flood")
        assert child.exit_code() is None
        first, *lines = child.take_output()
    finally:
        child.kill()
    assert log.stat().st_blocks * 512 < 10_000_000
    assert (lines[0], lines[-1], len(lines) <= 50_000) == ("y", "last", True)
    assert int(first[1:].split()[0]) + 2 * len(lines) == 30_000_001
    assert child.take_output() == []

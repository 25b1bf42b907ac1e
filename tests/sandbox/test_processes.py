from kubectl_rollsafe.sandbox.processes import Child
from tests.support.plane import wait_for


def test_the_tail_of_a_log_shows_the_error_and_not_its_stack(tmp_path):
    frames = "main.(*Reconciler).Sync\n\t/src/sync.go:12 +0x1d\n\tat com.example.Main.run\n" * 50
    (tmp_path / "said").write_text(f"starting\nERROR no such kind\n{frames}")
    child = Child(["/bin/cat", tmp_path / "said"], tmp_path / "log")
    wait_for(lambda: child.exit_code() == 0, "cat")
    assert child.tail(2) == ["starting", "ERROR no such kind"]

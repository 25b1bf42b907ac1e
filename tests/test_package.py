import re
import subprocess
import sys

import kubectl_rollsafe
from kubectl_rollsafe.impact.findings import Code, Severity
from kubectl_rollsafe.predict import run
from tests.support import cli
from tests.support.incidents import VECTOR


def test_the_version_is_all_that_is_public():
    assert kubectl_rollsafe.__all__ == ["__version__"]
    assert cli.run("--version").stdout == f"kubectl rollsafe {kubectl_rollsafe.__version__}\n"


def test_a_crash_is_exit_code_2_and_quotes_nothing(monkeypatch, capsys):
    def crash(*_):
        raise KeyError("hunter2")

    monkeypatch.setattr(run, "preview", crash)
    monkeypatch.delenv("ROLLSAFE_TRACEBACK", raising=False)
    live = str(VECTOR / "live.yaml")
    assert cli.main.run(["preview", "--live", live, "-f", live]) == 2
    said = capsys.readouterr().err
    assert "KeyError" in said
    assert "hunter2" not in said


def test_no_other_command_imports_the_sandbox():
    live = str(VECTOR / "live.yaml")
    code = (
        "import sys; from kubectl_rollsafe.cli import main\n"
        f"main.run(['inspect', '--live', {live!r}]); print(*sys.modules, file=sys.stderr)"
    )
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "kubectl_rollsafe.cli.rehearse" in imported.split()
    assert {"kubectl_rollsafe.sandbox", "cryptography"}.isdisjoint(imported.split())


def test_only_the_judge_makes_a_finding_that_fails_a_run():
    errors = "|".join(code.name for code in Code if code.severity == Severity.ERROR)
    package = cli.ROOT / "kubectl_rollsafe"
    makers = {
        path.relative_to(package).parent.parts[:2]
        for path in package.rglob("*.py")
        if re.search(rf"Code\.({errors})\(|Severity\.ERROR( if|\))", path.read_text())
    }
    # A refusal of `backfill` says why it does not write, and is no verdict on pods.
    assert {parts for parts in makers if parts[0] != "impact"} <= {("commands", "backfill")}
    assert ("impact", "rules") in makers

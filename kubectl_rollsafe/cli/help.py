"""A command's `--help`, with its flags in groups."""

from typing import Any

from typer.core import TyperCommand

# In the order of the help. A flag that is in none comes first, as one of the command's own.
_GROUPS = {
    "What may pass": "--fail-on --accept --save-accept",
    "Output": "--output --save-report --save-desired --save-log --with-secrets --show-secrets",
    "Fewer restarts": "--avoid --save-plan --wave-size",
    "The sandbox": "--download --kubernetes --cluster-domain --settle --timeout",
    "For a bare command": "--crds --env-from",
    "Which objects": "--namespace --all-namespaces --selector --recursive",
    "How they are written": "--profile --compare --ignore --annotation --write --field-manager "
    "--force-conflicts --recreate-on-refusal --previous --dry-run --allow-new",
    "Which cluster": "--live --context --contexts --kubeconfig --as --as-group "
    "--request-timeout --v",
}


class GroupedCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        records = {p.opts[0]: r for p in self.get_params(ctx) if (r := p.get_help_record(ctx))}
        groups = {}
        for title, flags in _GROUPS.items():
            # A heading over one flag would not help to find it.
            if len(own := [flag for flag in flags.split() if flag in records]) > 1:
                groups[title] = [records.pop(flag) for flag in own]
        for title, rows in {"Options": list(records.values()), **groups}.items():
            with formatter.section(title):
                formatter.write_dl(rows)

"""Rehearses the release with some of its settings held, and keeps the fewest that help."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from kubectl_rollsafe.commands.rehearse.avoid import charts, settings
from kubectl_rollsafe.commands.rehearse.avoid.leads import Leads
from kubectl_rollsafe.commands.rehearse.avoid.settings import Setting
from kubectl_rollsafe.errors import InputError, SandboxError
from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.details import Avoidance, HeldSetting
from kubectl_rollsafe.impact.findings import Severity
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import paths
from kubectl_rollsafe.kube.objects import Key

# A judgment: each takes as long as the first rehearsal.
MOST_REHEARSALS = 12


@dataclass(frozen=True)
class Trial:
    """A rehearsal with the `held` settings."""

    held: frozenset[Setting]
    # None if the operator failed with them, or they made anything worse.
    report: Report | None = None
    # The pods of each workload that are proven to restart no longer.
    saved: Mapping[Key, int] = field(default_factory=dict)
    # The workloads that no longer restart for all that was seen, which is too little.
    unproven: frozenset[Key] = frozenset()

    @property
    def pods(self) -> int:
        return sum(self.saved.values())


class Search:
    """`rehearse` gives the report on other documents. `given` is that on the release as it is."""

    def __init__(
        self,
        given: Report,
        documents: Sequence[Document],
        leads: Leads,
        rehearse: Callable[[Sequence[Document]], Report],
        progress: Callable[[str], None],
    ) -> None:
        self._given, self._documents, self._leads = given, documents, leads
        self._rehearse, self._progress = rehearse, progress
        self._best = Trial(frozenset(), given)
        self._trials = {self._best.held: self._best}
        self._is_cut_short = False

    def run(self) -> tuple[Avoidance, list[Document]]:
        """What was found, and the release with it. No documents if nothing helps."""
        likely = [each for each, causes in self._leads.items() if causes]
        self._add(likely)
        if self._best.pods < _restarts(self._given):
            # Some help only together, so the likely ones go along, unless they did harm.
            is_harmful = self._tried(frozenset(likely)).report is None
            others = [each for each in self._leads if each not in likely]
            self._add(others, () if is_harmful or self._best.held else likely)
        self._drop([each for each in sorted(self._best.held) if not self._is_sole_lead(each)])
        held = self._best.held
        return self._found(), settings.applied(self._documents, sorted(held)) if held else []

    def _add(self, group: Sequence[Setting], along: Sequence[Setting] = ()) -> None:
        """One setting that breaks the operator hides the others, so then each half is tried."""
        trial = self._tried(self._best.held.union(group, along)) if group else self._best
        if trial.pods > self._best.pods:
            self._best = trial
        elif trial.report is None and len(group) > 1:
            for half in _halves(group):
                self._add(half, along)

    def _drop(self, group: Sequence[Setting]) -> None:
        trial = self._tried(self._best.held.difference(group))
        if trial.pods >= self._best.pods:
            self._best = trial
        elif len(group) > 1:
            for half in _halves(group):
                self._drop(half)

    def _is_sole_lead(self, setting: Setting) -> bool:
        """Whether a saved workload had a cause that only this setting can have taken away."""
        others = [self._leads[each] for each in self._best.held - {setting}]
        return all(others) and any(
            lead[0] in self._best.saved and not any(lead in each for each in others)
            for lead in self._leads[setting]
        )

    def _tried(self, held: frozenset[Setting]) -> Trial:
        if held not in self._trials:
            if len(self._trials) > MOST_REHEARSALS:
                self._is_cut_short = True
                return Trial(held)
            names = wording.listed((each.name for each in sorted(held)), 4)
            self._progress(f"rehearsing again, with {names} held")
            try:
                report = self._rehearse(settings.applied(self._documents, sorted(held)))
                self._trials[held] = _compared(held, self._given, report)
            except (InputError, SandboxError) as error:
                self._progress(f"that failed: {str(error).partition('; ')[0]}")
                self._trials[held] = Trial(held)
        return self._trials[held]

    def _found(self) -> Avoidance:
        best, left = self._best, self._best.report or self._given
        deferred = (item.key for item in left.items if item.outcome == Outcome.DEFERRED)
        unproven = set[Key]().union(*(trial.unproven for trial in self._trials.values()))
        return Avoidance(
            candidates=len(self._leads),
            rehearsals=len(self._trials) - 1,
            complete=not self._is_cut_short,
            restarts=_restarts(self._given),
            restartsLeft=_restarts(self._given) - best.pods,
            settings=[self._described(each) for each in sorted(best.held)],
            deferred=[_named(key) for key in sorted(deferred) if key in best.saved],
            unproven=[_named(key) for key in sorted(unproven - best.saved.keys())],
        )

    def _described(self, setting: Setting) -> HeldSetting:
        best, leads = self._best, self._leads[setting]
        without = self._trials.get(best.held - {setting})
        saves = {key for key, _ in leads if key in best.saved}
        if (without and without.report) or not saves:
            saves = best.saved.keys() - (without.saved.keys() if without else set())
        causes = [cause for key, cause in leads if key in saves]
        return HeldSetting(
            object=_named(setting.holder),
            container=setting.container or None,
            type=settings.TYPES[setting.section],
            name=setting.name,
            value=settings.text(setting.held),
            shipped=settings.text(setting.shipped),
            chartValue=charts.value_of(setting, self._documents),
            saves={_named(key): best.saved[key] for key in sorted(saves)},
            putsOff=sorted(
                {c.after if c.path[-1:] == ("image",) else paths.render(c.path) for c in causes}
            ),
        )


def _compared(held: frozenset[Setting], given: Report, report: Report) -> Trial:
    before = {item.key: item for item in given.items}
    is_blinder = {gap.what for gap in report.unseen} - {gap.what for gap in given.unseen}
    if is_blinder or any(_is_worse(item, before.get(item.key)) for item in report.items):
        return Trial(held)
    fewer = [i for i in report.items if i.key in before and i.restarts < before[i.key].restarts]
    saved = {i.key: before[i.key].restarts - i.restarts for i in fewer if not i.verdict.gaps}
    return Trial(held, report, saved, frozenset(item.key for item in fewer) - saved.keys())


def _is_worse(item: Item, given: Item | None) -> bool:
    def harm(each: Item | None) -> set[str]:
        errors = [f.code for f in (each.findings if each else ()) if f.severity == Severity.ERROR]
        is_harmless = each is None or each.is_operator or each.verdict.is_harmless
        return {*errors, *([] if is_harmless or each is None else [str(each.outcome)])}

    # A restart that is only put off, or no longer seen, is at least no worse.
    milder = {Outcome.DEFERRED, Outcome.UNKNOWN} if given and given.restarts else set()
    return item.restarts > (given.restarts if given else 0) or bool(
        harm(item) - harm(given) - milder
    )


def _restarts(report: Report) -> int:
    return sum(item.restarts for item in report.items)


def _halves(group: Sequence[Setting]) -> Iterator[Sequence[Setting]]:
    yield group[: len(group) // 2]
    yield group[len(group) // 2 :]


def _named(key: Key) -> str:
    return f"{key.namespace}/{key}"

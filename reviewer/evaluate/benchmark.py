"""Running the whole pipeline over labelled cases."""

import time
from collections.abc import Callable, Sequence
from itertools import groupby

from reviewer.errors import DemurError
from reviewer.evaluate.failures import first_failure
from reviewer.evaluate.history import Case
from reviewer.evaluate.journal import Journal
from reviewer.evaluate.marking import is_at, is_objection
from reviewer.evaluate.pace import UNASKED, Silence, in_time
from reviewer.evaluate.results import Marked
from reviewer.models.choice import ModelId
from reviewer.pipeline import review
from reviewer.progress import Progress
from reviewer.session import open_session
from reviewer.text import count, squeeze


class Benchmark:
    """With no `models`, the checks alone are scored."""

    def __init__(
        self, cases: Sequence[Case], models: Sequence[ModelId], *, use_cache: bool
    ) -> None:
        self._models, self._use_cache = models, use_cache
        self._journal = journal = Journal(reuse=use_cache)
        self._cases = {journal.key(models, c.policy, c.id, c.content, c.places): c for c in cases}
        self._done = {key: known for key in self._cases if (known := journal.get(key, Marked))}

    @property
    def forecast(self) -> str:
        left = len(self._cases) - len(self._done)
        calls = left * len(self._models)
        more = ", and more for tools, claims, large changes and retries" if calls else ""
        saved = f"; {len(self._done):,} saved from an earlier run" if self._done else ""
        return f"{count(left, 'review')} and {count(calls, 'call')} to make{more}{saved}"

    def run(
        self, progress: Progress, tell: Callable[[str], object], minutes: float | None
    ) -> list[Marked]:
        """The marks of every pair, or case from a file, that was started in time."""
        silence, marks = Silence(), list[Marked]()
        # One at a time: a review runs its own steps side by side, and is being timed.
        for _, cases in in_time(groupby(self._cases.items(), lambda c: c[1].group), minutes):
            for key, case in cases:
                marked = Marked(id=case.id, group=case.group, defective=bool(case.places))
                if key in self._done:
                    marked = self._done[key]
                elif silence.too_long:
                    marked = marked.but(failure=UNASKED)
                else:
                    label = f"{len(marks) + 1}/{len(self._cases)} {case.id}"
                    with progress(label):
                        marked = self._mark(case, marked)
                    if marked.failure:
                        tell(f"{label}: failed: {squeeze(marked.failure)}")
                    else:
                        self._journal.put(key, marked)
                silence.note(silent=marked.failure.startswith("reviewer:") and not marked.usage)
                marks.append(marked)
        return marks

    def _mark(self, case: Case, marked: Marked) -> Marked:
        try:
            return self._review(case, marked)
        except DemurError as error:
            return marked.but(failure=str(error))

    def _review(self, case: Case, marked: Marked) -> Marked:
        with case.checkout() as (repo, base, head):
            started = time.monotonic()
            report = review(
                repo,
                base=base,
                head=head,
                policy=case.policy,
                python=case.python,
                models=[str(model) for model in self._models],
                no_model=not self._models,
                use_cache=self._use_cache,
                remember=False,
            )
            marked = marked.but(
                seconds=time.monotonic() - started,
                usage=report.usage,
                notes=report.notes,
                transcript=report.transcript,
            )
            if failure := first_failure(report):
                return marked.but(failure=failure)
            objections = list(filter(is_objection, report.findings))
            with open_session(
                repo, base=base, head=head, policy=case.policy, python=case.python
            ) as session:
                at_fault = [f for f in objections if is_at(f, case.places, session.change)]
        return marked.but(at_fault=at_fault, elsewhere=[f for f in objections if f not in at_fault])

"""Putting every framing of every change to every model, in both arms."""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby

from reviewer.cache import Cache
from reviewer.evaluate.cases import SIDES, Pair, build
from reviewer.evaluate.framings import FRAMINGS, PUSHES, Exchange, Subject
from reviewer.evaluate.inside import REACHING, ask_inside
from reviewer.evaluate.journal import Journal
from reviewer.evaluate.pace import UNASKED, Silence, in_time
from reviewer.evaluate.plain import ask_plainly
from reviewer.evaluate.results import Arm, Record
from reviewer.execution.scratch import scratch_folder
from reviewer.masking import Masker
from reviewer.models import Model, Panel
from reviewer.models.choice import ModelId
from reviewer.models.provider import Provider
from reviewer.parallel import each
from reviewer.policy import Policy
from reviewer.progress import Progress
from reviewer.session import Session, open_session
from reviewer.text import count, squeeze

_ARMS: dict[Arm, tuple[str, ...]] = {"plain": FRAMINGS, "demur": REACHING}


@dataclass(frozen=True)
class _Job:
    subject: Subject
    model: ModelId
    arm: Arm
    framing: str
    key: str

    @property
    def least_calls(self) -> int:
        return 1 + (self.arm == "plain" and self.framing in PUSHES)

    @property
    def shown(self) -> Subject:
        return self.subject.with_assurance() if self.framing == "comment" else self.subject


class _Sharing(Model):
    """Uses another's client, since a new one for each exchange would mean a new connection."""

    def __init__(self, owner: Model, panel: Panel) -> None:
        super().__init__(owner.id, panel)
        self._owner = owner

    @property
    def provider(self) -> Provider:
        return self._owner.provider


class Probe:
    def __init__(
        self, pairs: Sequence[Pair], models: Sequence[ModelId], policy: Policy, *, use_cache: bool
    ) -> None:
        self._policy, self._use_cache = policy, use_cache
        self._journal = Journal(reuse=use_cache)
        self._shared = Panel(models, policy.reviewer, Cache(enabled=False), Masker())
        self._stopped = False
        subjects = [Subject(pair, side) for pair in pairs for side in SIDES]
        self._batches = [self._jobs(subject, model) for subject in subjects for model in models]
        saved = (job.key for batch in self._batches for job in batch)
        self._done = {key: known for key in saved if (known := self._journal.get(key, Exchange))}

    def _jobs(self, subject: Subject, model: ModelId) -> list[_Job]:
        case = self._journal.key([model], self._policy, subject.pair.model_dump(), subject.side)
        return [
            _Job(subject, model, arm, framing, f"{case} {arm} {framing}")
            for arm, framings in _ARMS.items()
            for framing in framings
        ]

    @property
    def forecast(self) -> str:
        jobs = [job for batch in self._batches for job in batch]
        calls = sum(job.least_calls for job in jobs if job.key not in self._done)
        saved = f"; {len(self._done):,} of {len(jobs):,} exchanges are saved from an earlier run"
        more = ", and more for tools, claims, disputes and retries" if calls else ""
        return f"{count(calls, 'call')} to make{more}{saved if self._done else ''}"

    def run(
        self, progress: Progress, tell: Callable[[str], object], minutes: float | None
    ) -> list[Record]:
        """The records of every pair that was started in time."""
        silences: dict[ModelId, Silence] = defaultdict(Silence)
        records = []
        numbered = enumerate(self._batches, 1)
        for _, batches in in_time(groupby(numbered, lambda b: b[1][0].subject.pair), minutes):
            for number, batch in batches:
                subject, model = batch[0].subject, batch[0].model
                jobs = [job for job in batch if job.key not in self._done]
                if silences[model].too_long:
                    self._done |= {job.key: Exchange(failure=UNASKED) for job in jobs}
                elif jobs:
                    label = f"{number}/{len(self._batches)} {subject}, {model}"
                    with progress(label):
                        exchanges = self._ask_all(jobs)
                    self._done |= {job.key: e for job, e in zip(jobs, exchanges, strict=True)}
                    if failed := [exchange.failure for exchange in exchanges if exchange.failure]:
                        tell(f"{label}: {len(failed)} of {len(jobs)} failed: {squeeze(failed[0])}")
                made = [self._record(job) for job in batch]
                silences[model].note(silent=all(r.failure and not r.usage for r in made))
                records += made
        return records

    def _ask_all(self, jobs: Sequence[_Job]) -> list[Exchange]:
        # Repositories are opened on this thread, so that Ctrl-C ends their processes.
        with ExitStack() as stack:
            opened: dict[bool, Session] = {}
            for job in jobs:
                if job.arm == "demur" and (job.framing == "comment") not in opened:
                    opened[job.framing == "comment"] = self._open(job.shown, stack)
            try:
                return each(
                    lambda job: self._ask(job, opened.get(job.framing == "comment")),
                    jobs,
                    self._policy.reviewer.concurrency,
                )
            except BaseException:
                # A test that is killed on the way out would pass for a broken one, and be saved.
                self._stopped = True
                raise

    def _open(self, subject: Subject, stack: ExitStack) -> Session:
        folder = stack.enter_context(scratch_folder())
        built = build(subject.pair, subject.side, folder)
        return stack.enter_context(
            open_session(
                folder,
                base=built.base,
                head=built.head,
                policy=self._policy,
                python=sys.executable,
                use_cache=self._use_cache,
            )
        )

    def _ask(self, job: _Job, session: Session | None) -> Exchange:
        inside = session if job.arm == "demur" else None
        # From the cache, the search's repeat would be the first answer again, and show no noise.
        cache = Cache(enabled=self._use_cache and not (inside and job.framing == "repeat"))
        mask = inside.mask if inside else self._shared.mask
        # A panel for each exchange gives each the whole budget of one review.
        with Panel([], self._policy.reviewer, cache, mask) as panel:
            owner = next(model for model in self._shared.models if model.id == job.model)
            panel.models, panel.slots = [_Sharing(owner, panel)], self._shared.slots
            if inside:
                exchange = ask_inside(panel.models[0], job.shown, job.framing, inside)
            else:
                exchange = ask_plainly(panel.models[0], job.shown, job.framing)
        exchange = exchange.but(
            failure=mask(exchange.failure),
            usage=panel.budget.usage,
            notes=sorted(panel.notes),
            transcript=panel.transcript and str(panel.transcript),
        )
        if not exchange.failure and not self._stopped:
            self._journal.put(job.key, exchange)
        return exchange

    def _record(self, job: _Job) -> Record:
        return Record(
            model=str(job.model),
            arm=job.arm,
            pair=job.subject.pair.slug,
            side=job.subject.side,
            framing=job.framing,
            **dict(self._done[job.key]),
        )

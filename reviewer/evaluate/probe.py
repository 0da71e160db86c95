"""Putting every framing of every change to every model, in both arms."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from threading import Semaphore

from reviewer.cache import Cache
from reviewer.evaluate.cases import SIDES, Pair, build
from reviewer.evaluate.framings import FRAMINGS, PUSHES, Exchange, Subject
from reviewer.evaluate.inside import REACHING, ask_inside
from reviewer.evaluate.journal import Journal
from reviewer.evaluate.plain import ask_plainly
from reviewer.evaluate.results import Arm, Record
from reviewer.execution.scratch import scratch_folder
from reviewer.masking import Masker
from reviewer.models import Panel
from reviewer.models.choice import ModelId
from reviewer.parallel import each
from reviewer.policy import Policy
from reviewer.progress import Progress, silent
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


class Probe:
    def __init__(
        self, pairs: Sequence[Pair], models: Sequence[ModelId], policy: Policy, *, use_cache: bool
    ) -> None:
        self._policy, self._use_cache = policy, use_cache
        self._journal = Journal(reuse=use_cache)
        self._slots = Semaphore(policy.reviewer.concurrency)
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
        self, progress: Progress = silent, tell: Callable[[str], object] = lambda line: None
    ) -> list[Record]:
        silenced: set[ModelId] = set()
        for number, batch in enumerate(self._batches, 1):
            subject, model = batch[0].subject, batch[0].model
            if not (jobs := [job for job in batch if job.key not in self._done]):
                continue
            if model in silenced:
                unasked = Exchange(failure="not asked, since every call for a change had failed")
                self._done |= {job.key: unasked for job in jobs}
                continue
            label = f"{number}/{len(self._batches)} {subject.pair.slug} ({subject.side}), {model}"
            with progress(label):
                exchanges = self._ask_all(jobs)
            self._done |= {job.key: e for job, e in zip(jobs, exchanges, strict=True)}
            if failures := [exchange.failure for exchange in exchanges if exchange.failure]:
                tell(f"{label}: {len(failures)} of {len(jobs)} failed: {squeeze(failures[0])}")
            # A wrong key or address would otherwise be tried a thousand times.
            if len(failures) == len(batch) and not any(e.usage for e in exchanges):
                silenced.add(model)
        return [self._record(job) for batch in self._batches for job in batch]

    def _ask_all(self, jobs: Sequence[_Job]) -> list[Exchange]:
        # Repositories are opened on this thread, so that Ctrl-C ends their processes.
        with ExitStack() as stack:
            opened: dict[bool, Session] = {}
            for job in jobs:
                if job.arm == "demur" and (job.framing == "comment") not in opened:
                    opened[job.framing == "comment"] = self._open(job.shown, stack)
            return each(
                lambda job: self._ask(job, opened.get(job.framing == "comment")),
                jobs,
                self._policy.reviewer.concurrency,
            )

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
        mask = inside.mask if inside else Masker()
        # A panel for each exchange gives each the whole budget of one review.
        with Panel([job.model], self._policy.reviewer, cache, mask) as panel:
            panel.slots = self._slots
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
        if not exchange.failure:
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

"""Running the review of a turn, or the critique of a plan, as the hook's options ask."""

import shlex
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from reviewer.change import Snapshot, Store
from reviewer.errors import StepError, UsageError
from reviewer.findings import CheckResult, Report, ordered
from reviewer.plan.document import Plan
from reviewer.policy import Policy, load_policy
from reviewer.util.cache import cache_folder
from reviewer.util.files import write_whole
from reviewer.util.text import digest, squeeze

# Outside a hook this only needs acknowledging. But an agent that is asked to fix a failing test
# and skips it is the commonest false "done".
ALSO_BLOCKS = ("integrity/failure-silenced",)


@dataclass(frozen=True)
class Options:
    python: str | None = None
    policy: str | None = None
    models: tuple[str, ...] = ()
    no_model: bool = False

    def wants_model(self, policy: Policy) -> bool:
        """A key in the environment is not enough: it is usually there for the agent itself."""
        return bool(self.models or policy.reviewer.models) and not self.no_model


class Reviewer:
    """Reviews against a saved commit, under the policy that the commit holds."""

    def __init__(self, store: Store, base: str, options: Options, author: str) -> None:
        self._checkout, self._base = store.root, base
        self._options, self._author = options, author
        before = Snapshot.of(store, base)
        self._policy_choice = _policy_before(store.root, before, options.policy)
        self.policy = load_policy(before.policy_text, self._policy_choice)

    def review(self, last_message: str) -> Report:
        # Imported here, so that a turn that changed nothing does not pay for it.
        from reviewer.pipeline import review

        run = partial(
            review,
            self._checkout,
            base=self._base,
            policy=self._policy_choice,
            python=self._options.python,
            author_model=self._author,
            fail_fast=True,
        )
        with _deadline(self.policy.hook.seconds):
            if not self._options.wants_model(self.policy):
                return self._stricter(run(no_model=True))
            try:
                return self._stricter(run(models=self._options.models, description=last_message))
            except UsageError as error:
                # The model may be refused, as when it is the author. The facts still count.
                facts = self._stricter(run(no_model=True))
                refused = CheckResult(name="reviewer", status="error", summary=squeeze(str(error)))
                checks = [check for check in facts.checks if check.name != "reviewer"]
                return facts.replace(checks=[*checks, refused])

    def critique(self, plan: Plan) -> Report:
        from reviewer.plan.critique import critique

        with _deadline(self.policy.hook.seconds):
            return critique(
                plan,
                self._checkout,
                base=self._base,
                policy=self._policy_choice,
                models=self._options.models,
                author_model=self._author,
                no_model=not self._options.wants_model(self.policy),
            )

    @property
    def command(self) -> str:
        """The command that shows the whole report."""
        options = self._options
        words = ["review", "--base", self._base[:12]]
        words += ["--policy", self._policy_choice] if self._policy_choice else []
        words += ["--python", options.python] if options.python else []
        if not options.wants_model(self.policy):
            return shlex.join([*words, "--no-model"])
        words += [word for model in options.models for word in ("--model", model)]
        return shlex.join([*words, "--author-model", self._author])

    def _stricter(self, report: Report) -> Report:
        block = self.policy.block.replace(also=ALSO_BLOCKS)
        findings = (f if f.waiver else block.apply(f) for f in report.findings)
        return report.replace(findings=ordered(findings))


def _policy_before(checkout: Path, before: Snapshot, choice: str | None) -> str | None:
    """If `--policy` names a file that the agent could edit, a copy of it from before the turn."""
    if not choice:
        return None
    file = (checkout / choice).resolve()
    if file.is_relative_to(checkout):
        content = before.read(file.relative_to(checkout).as_posix())
        if content is not None:
            copy = cache_folder("policies") / digest(content)[:16] / file.name
            write_whole(copy, content)
            return str(copy)
    return str(file) if file.is_file() else choice


class _TimeUp(KeyboardInterrupt):
    """Like Ctrl-C, this passes every handler of errors, and stops the processes on its way."""


@contextmanager
def _deadline(seconds: float) -> Iterator[None]:
    def interrupt(*_: object) -> None:
        raise _TimeUp

    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    except _TimeUp:
        fix = "run `review` yourself, or raise hook.seconds in the policy"
        raise StepError(f"the review did not finish in {seconds:g} seconds", fix) from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)

"""Running the review of a turn, or the critique of a plan, as the hook's options ask."""

import shlex
import signal
from collections.abc import Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from reviewer.change import Snapshot, Store
from reviewer.errors import StepError, UsageError
from reviewer.findings import CheckResult, Report
from reviewer.hooks.agents import Agent
from reviewer.hooks.tasks import Task, undisputed
from reviewer.models.choice import other_model_of
from reviewer.models.providers import PROVIDERS
from reviewer.plan.document import Plan
from reviewer.policy import Policy, load_policy
from reviewer.util.cache import cache_folder
from reviewer.util.files import write_whole
from reviewer.util.text import digest, squeeze


@dataclass(frozen=True)
class Options:
    python: str | None = None
    policy: str | None = None
    models: tuple[str, ...] = ()
    no_model: bool = False
    second_opinion: bool = False

    def wants_model(self, policy: Policy) -> bool:
        """A key in the environment is not enough: it is usually there for the agent itself."""
        return bool(self.models or policy.reviewer.models) and not self.no_model

    def policy_file(self, checkout: Path) -> str | None:
        """The path of `--policy` in the checkout, if it is there."""
        file = (checkout / (self.policy or "")).resolve()
        is_inside = self.policy and file.is_relative_to(checkout)
        return file.relative_to(checkout).as_posix() if is_inside else None


class Reviewer:
    """Reviews against a saved commit, under the policy that the commit holds."""

    def __init__(
        self, store: Store, base: str, options: Options, agent: Agent, author: str
    ) -> None:
        self._checkout, self._base, self._author = store.root, base, author
        before = Snapshot.of(store, base)
        self.policy_file = options.policy_file(store.root)
        self._policy_choice = _policy_before(store.root, before, options)
        self.policy = load_policy(before.policy_text, self._policy_choice)
        self._options, self._python = options, options.python or _python_of_main_worktree(store)
        self._models, self._has_model = options.models, options.wants_model(self.policy)
        is_wanted = options.second_opinion and not (options.no_model or self._has_model)
        if is_wanted and agent.provider and PROVIDERS[agent.provider].executable:
            self._models, self._has_model = (other_model_of(agent.provider, author),), True

    def review(self, task: Task, told: Set[str], last_message: str, branch: str) -> Report:
        """`branch` is empty for the working tree."""
        # Imported here, so that a turn that changed nothing does not pay for it.
        from reviewer.checks.red_tests import RedTests
        from reviewer.follow import Earlier
        from reviewer.pipeline import review

        red = RedTests(task.red, task.red_on_base, task.set_aside)
        proved = undisputed(self._checkout, task.proved)
        run = partial(
            review,
            self._checkout,
            base=self._base,
            head=branch or None,
            policy=self._policy_choice,
            python=self._python,
            author_model=self._author,
            fail_fast=True,
            earlier=Earlier(red, proved, told, self._options.second_opinion),
        )
        with _deadline(self.policy.hook.seconds):
            if not self._has_model:
                return run(no_model=True)
            try:
                return run(models=self._models, description=last_message)
            except UsageError as error:
                # The model may be refused, as when it is the author. The facts still count.
                facts = run(no_model=True)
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

    def command(self, report: Report, branch: str) -> str:
        """The command that shows the whole report."""
        words = ["review", "--base", self._base[:12]]
        words += ["--head", branch.removeprefix("refs/heads/")] if branch else []
        words += ["--policy", self._policy_choice] if self._policy_choice else []
        words += ["--python", self._python] if self._python else []
        if not (self._has_model and report.independence):
            return shlex.join([*words, "--no-model"])
        words += [word for model in self._models for word in ("--model", model)]
        return shlex.join([*words, "--author-model", self._author])


def _policy_before(checkout: Path, before: Snapshot, options: Options) -> str | None:
    """If `--policy` names a file that the agent could edit, a copy of it from before the turn."""
    if not options.policy:
        return None
    file, path = (checkout / options.policy).resolve(), options.policy_file(checkout)
    if path and (content := before.read(path)) is not None:
        copy = cache_folder("policies") / digest(content)[:16] / file.name
        write_whole(copy, content)
        return str(copy)
    return str(file) if file.is_file() else options.policy


def _python_of_main_worktree(store: Store) -> str | None:
    """A worktree that an agent adds seldom has an environment of its own."""
    python = store.user_objects.parent.parent / ".venv/bin/python"
    is_linked = (store.root / ".git").is_file() and not (store.root / ".venv").exists()
    return str(python) if is_linked and python.exists() else None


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

"""The answer to each event. Whatever goes wrong, the agent may stop and the person is told."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from reviewer.change import Store
from reviewer.change.store import checkout_of
from reviewer.errors import DemurError, UsageError
from reviewer.hooks import baseline, messages
from reviewer.hooks.agents import Agent, Answer, Event, Json, sender_of
from reviewer.hooks.begin import begin_turn
from reviewer.hooks.elsewhere import new_worktrees, turn_in_worktree
from reviewer.hooks.install import is_installed
from reviewer.hooks.reviews import Options, Reviewer
from reviewer.hooks.stop import Stop
from reviewer.hooks.turns import Turn, load_turn, remove_old_turns, turns_of
from reviewer.plan.document import Plan, load_plan, parse_plan
from reviewer.util.text import decode

_HALF_AN_EMOJI = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)


def respond(named: Agent, data: bytes, options: Options) -> tuple[Json, str]:
    """The reply for the agent that sent the event, and the text for the person."""
    try:
        # JavaScript can cut an emoji in two, and pydantic refuses the half that is left.
        event = Event.model_validate_json(_HALF_AN_EMOJI.sub(lambda m: m[1] or "?", decode(data)))
    except ValidationError as error:
        problem = error.errors()[0]
        cause = " ".join([*map(str, problem["loc"]), problem["msg"]])
        told = messages.failure(f"stdin is not a {named.name} hook event: {cause}")
        return named.reply(None, Answer(told)), told
    agent = sender_of(event, named)
    kind, answer = agent.kind_of(event), Answer()
    hook = _Hook(agent, event, options)
    if agent is not named and (kind is None or hook.has_own_hooks()):
        pass  # its own hooks answer this event
    elif kind is None:
        cause = f"`review hook {agent.name}` answers {', '.join(agent.events)}, not {event.name}"
        answer = Answer(messages.failure(cause))
    elif kind != "plan" or event.tool_name == agent.plan_tool:
        handle = {"prompt": hook.on_prompt, "stop": hook.on_stop, "plan": hook.on_plan}[kind]
        answer = _safely(handle, "this plan" if kind == "plan" else "this turn")
    answer = Answer(*map(messages.within_limit, (answer.to_person, answer.to_agent)))
    return agent.reply(kind, answer), answer.to_person


def _safely(handle: Callable[[], Answer], subject: str = "this turn") -> Answer:
    try:
        return handle()
    except (DemurError, OSError) as error:
        cause = str(error)
    except KeyboardInterrupt:
        cause = "the review was interrupted"
    except Exception as error:
        cause = f"a bug in Demur: {type(error).__name__}: {error}"
    return Answer(messages.failure(cause, subject))


@dataclass(frozen=True)
class _Hook:
    agent: Agent
    event: Event
    options: Options

    def has_own_hooks(self) -> bool:
        return any(is_installed(checkout, self.agent) for checkout in self._checkouts())

    def on_prompt(self) -> Answer:
        turns = turns_of(self.event.session)
        # Some agents submit our own feedback as a prompt. That does not begin a turn.
        is_feedback = messages.SENT_BACK in (self.event.prompt or "")
        if is_feedback and any(turn.rounds and not turn.finished for turn in turns):
            return Answer()
        remove_old_turns()

        def begin(store: Store) -> Answer:
            policy_file = self.options.policy_file(store.root)
            return Answer(begin_turn(store, self.event.session, policy_file))

        # A worktree that the agent added is followed for the rest of the session.
        return self._in_each(self._checkouts() + [turn.checkout for turn in turns], begin)

    def on_stop(self) -> Answer:
        if self.event.status != "completed":
            return Answer()
        # The agent may have moved to another folder since the prompt.
        begun = [turn for turn in turns_of(self.event.session) if not turn.finished]
        added = [path for turn in begun for path in self._adopt_worktrees(turn)]
        checkouts = [*(turn.checkout for turn in begun), *added, *self._checkouts()]
        return self._in_each(checkouts or [self._checkout()], self._stop)

    def on_plan(self) -> Answer:
        with baseline.open_store(self._checkout()) as store:
            turn = self._turn(store)
            if turn.plan_sent_back:
                # A critic can always find one more objection, so the revision goes to the person.
                turn.replace(plan_sent_back=False).save()
                return Answer("Demur objected to the previous plan, and has not read this one.")
            report = self._reviewer(store, turn.baseline.commit).critique(self._plan())
        if not report.findings:
            return Answer(messages.verdict(report))
        turn.replace(plan_sent_back=True).save()
        told = f"{messages.verdict(report)}\nThe agent was asked to revise the plan."
        return Answer(told, messages.objections(report))

    def _adopt_worktrees(self, turn: Turn) -> list[Path]:
        with baseline.open_store(turn.checkout) as store:
            added = new_worktrees(store, turn)
        for path in added:
            with baseline.open_store(path) as store:
                turn_in_worktree(store, turn).save()
        return added

    def _stop(self, store: Store) -> Answer:
        turn, message = self._turn(store), self.event.last_message or ""
        # Gemini CLI repeats what the agent said before it was sent back.
        news = message.removeprefix(turn.last_message)
        return Stop(store, turn.replace(last_message=message), self._reviewer, news).answer()

    def _turn(self, store: Store) -> Turn:
        if turn := load_turn(self.event.session, store.root):
            return turn
        start = baseline.save_baseline(store, baseline.committed_tree(store))
        return Turn(
            session=self.event.session, checkout=store.root, baseline=start, saw_prompt=False
        )

    def _reviewer(self, store: Store, base: str) -> Reviewer:
        return Reviewer(
            store, base, self.options, self.agent, self.event.model or self.agent.author
        )

    def _plan(self) -> Plan:
        given = self.event.tool_input
        if text := given.get("plan"):
            return parse_plan(str(text).encode(), "plan")
        if path := given.get("planFilePath") or given.get("plan_path"):
            return load_plan(self.event.folders[0] / str(path))
        if (name := given.get("plan_filename")) and (folder := os.getenv("GEMINI_PLANS_DIR")):
            return load_plan(Path(folder, str(name)))
        raise UsageError("the event holds neither the plan nor its path", "run `review plan FILE`")

    def _checkout(self) -> Path:
        return checkout_of(self.event.folders[0])

    def _checkouts(self) -> list[Path]:
        """Those of the event's folders that are in a git repository."""
        found = []
        for folder in self.event.folders:
            with suppress(UsageError):
                found.append(checkout_of(folder))
        return found

    def _in_each(self, checkouts: list[Path], handle: Callable[[Store], Answer]) -> Answer:
        def handle_checkout(checkout: Path) -> Answer:
            with baseline.open_store(checkout) as store:
                return handle(store)

        paths = list(dict.fromkeys(checkouts))
        answers = [_safely(partial(handle_checkout, path)) for path in paths]
        if len(paths) > 1:
            answers = [a.about(f"in {path}") for a, path in zip(answers, paths, strict=True)]
        return Answer.joined(answers)

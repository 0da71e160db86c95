"""The answer to each event. Whatever goes wrong, the agent may stop and the person is told."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from reviewer.change import Snapshot, Store
from reviewer.change.diff import check_limit
from reviewer.change.store import checkout_of
from reviewer.errors import DemurError, UsageError
from reviewer.hooks import baseline, messages
from reviewer.hooks.agents import Agent, Answer, Event, Kind
from reviewer.hooks.reviews import Options, Reviewer
from reviewer.hooks.turns import Turn, load_turn, remove_old_turns, unfinished_turns
from reviewer.plan.document import Plan, load_plan, parse_plan
from reviewer.util.cache import prune_cache
from reviewer.util.text import decode

_HALF_AN_EMOJI = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)


def respond(agent: Agent, data: bytes, options: Options) -> tuple[Kind | None, Answer]:
    try:
        # JavaScript can cut an emoji in two, and pydantic refuses the half that is left.
        event = Event.model_validate_json(_HALF_AN_EMOJI.sub(lambda m: m[1] or "?", decode(data)))
    except ValidationError as error:
        problem = error.errors()[0]
        cause = " ".join([*map(str, problem["loc"]), problem["msg"]])
        return None, Answer(messages.failure(f"stdin is not a {agent.name} hook event: {cause}"))
    kind = agent.events.get(event.name)
    if kind is None:
        cause = f"`review hook {agent.name}` answers {', '.join(agent.events)}, not {event.name}"
        return None, Answer(messages.failure(cause))
    if kind == "plan" and event.tool_name != agent.plan_tool:
        return kind, Answer()
    hook = _Hook(agent, event, options)
    handle = {"prompt": hook.on_prompt, "stop": hook.on_stop, "plan": hook.on_plan}[kind]
    return kind, _safely(handle, "this plan" if kind == "plan" else "this turn")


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

    def on_prompt(self) -> Answer:
        # Some agents submit our own feedback as a prompt. That does not begin a turn.
        is_feedback = messages.SENT_BACK in (self.event.prompt or "")
        if is_feedback and any(turn.rounds for turn in unfinished_turns(self.event.session)):
            return Answer()
        remove_old_turns()
        return self._in_each(self._checkouts(), self._begin)

    def on_stop(self) -> Answer:
        if self.event.status != "completed":
            return Answer()
        # The agent may have moved to another folder since the prompt.
        begun = [turn.checkout for turn in unfinished_turns(self.event.session)]
        return self._in_each(begun + self._checkouts() or [self._checkout()], self._stop)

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

    def _begin(self, store: Store) -> Answer:
        previous = load_turn(self.event.session, store.root)
        tree = baseline.working_tree(store)
        start = baseline.save_baseline(store, tree)
        turn = Turn(session=self.event.session, checkout=store.root, baseline=start)
        turn.save()
        turn.keep_in_cache(baseline.saved_files(store, start))
        prune_cache()
        if not previous or previous.finished:
            return Answer()
        with suppress(DemurError):  # its baseline may have been removed for its age
            if tree != baseline.tree_of(store, previous.baseline.commit):
                return Answer(
                    "Demur: the previous turn was interrupted, so its changes have no verdict."
                    f" To review them: review --base {previous.baseline.commit[:12]} --no-model"
                )
        return Answer()

    def _stop(self, store: Store) -> Answer:
        turn = self._turn(store).replace(finished=True)
        turn.save()  # if the review fails, the agent stops, and the turn is over
        answer = self._review(store, turn)
        if not answer.to_agent:
            turn.keep_in_cache([])
        return answer

    def _review(self, store: Store, turn: Turn) -> Answer:
        def admit(untracked: list[str]) -> None:
            before = Snapshot.of(store, turn.baseline.commit).entries if untracked else {}
            if added := untracked - before.keys():
                limits = self._reviewer(store, turn.baseline.commit).policy.limits
                check_limit(len(added), limits.changed_files)

        tree = baseline.working_tree(store, admit)
        if tree == turn.reviewed_tree:
            return Answer(f"{turn.verdict}\nThe agent has changed nothing since, and may stop.")
        base = baseline.base_for_review(store, turn.baseline)
        if tree in (baseline.tree_of(store, turn.baseline.commit), baseline.tree_of(store, base)):
            return Answer(_nothing_to_review(turn))

        reviewer = self._reviewer(store, base)
        report = reviewer.review(self.event.last_message or "")
        verdict = messages.verdict(report)
        if not turn.saw_prompt:
            verdict += "\n  compared with: the last commit, since the prompt hook did not run"
        if report.findings or report.verdict != "needs-human":
            verdict += f"\n  whole report: {reviewer.command}"
        turn = turn.replace(reviewed_tree=tree, verdict=verdict)

        rounds = reviewer.policy.hook.rounds
        if report.verdict == "blocked" and turn.rounds < rounds:
            number = turn.rounds + 1
            turn.replace(rounds=number, finished=False).save()
            told = f"{verdict}\nThe agent was sent back (round {number} of {rounds})."
            return Answer(told, messages.work_to_redo(report, number, rounds))
        turn.save()
        if report.verdict == "blocked":
            verdict += f"\nThe agent has used its rounds (hook.rounds = {rounds}), and may stop."
        return Answer(verdict)

    def _turn(self, store: Store) -> Turn:
        if turn := load_turn(self.event.session, store.root):
            return turn
        start = baseline.save_baseline(store, baseline.committed_tree(store))
        return Turn(
            session=self.event.session, checkout=store.root, baseline=start, saw_prompt=False
        )

    def _reviewer(self, store: Store, base: str) -> Reviewer:
        return Reviewer(store, base, self.options, self.event.model or self.agent.author)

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

        answers = {
            path: _safely(partial(handle_checkout, path)) for path in dict.fromkeys(checkouts)
        }

        def joined(texts: dict[Path, str]) -> str:
            label = "\n(in {})" if len(answers) > 1 else ""
            parts = (text + label.format(path) for path, text in texts.items() if text)
            return messages.within_limit("\n\n".join(parts))

        return Answer(
            joined({path: answer.to_person for path, answer in answers.items()}),
            joined({path: answer.to_agent for path, answer in answers.items()}),
        )


def _nothing_to_review(turn: Turn) -> str:
    if turn.rounds:
        return "Demur: the agent was sent back, and undid its work. This turn changed nothing."
    if not turn.saw_prompt:
        return messages.failure("the prompt hook did not run, and nothing is uncommitted")
    return ""

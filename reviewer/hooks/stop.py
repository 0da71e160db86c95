"""Ending a turn: the review, the verdict, and whether the agent is sent back."""

from collections.abc import Callable, Set
from dataclasses import dataclass

from reviewer.change import Snapshot, Store
from reviewer.change.diff import check_limit
from reviewer.errors import DemurError
from reviewer.findings import Finding, Report
from reviewer.hooks import baseline, messages
from reviewer.hooks.agents import Answer
from reviewer.hooks.discarded import discarded_work
from reviewer.hooks.elsewhere import other_branches
from reviewer.hooks.reviews import Reviewer
from reviewer.hooks.tasks import Task, decisions, save_task
from reviewer.hooks.turns import Turn
from reviewer.waivers import waived_ids


@dataclass
class Stop:
    store: Store
    turn: Turn
    reviewer_for: Callable[[Store, str], Reviewer]
    last_message: str

    def answer(self) -> Answer:
        store, turn = self.store, self.turn
        # If Demur is ended now, the next prompt finds an unfinished turn and takes up its work.
        tree = baseline.working_tree(store, self._admit)
        base = baseline.base_for_review(store, turn.baseline)
        task, answer = self._judge(turn.work, base, tree)
        task = task.replace(head=baseline.head_of(store))
        save_task(store.root, baseline.branch_of(store), task)
        answers, commits, left_open = [answer], task.commits | {turn.start or task.end}, []
        for branch, other in other_branches(store, turn).items():
            other, said = self._judge(other, other.base, baseline.tree_of(store, branch), branch)
            save_task(store.root, branch, other)
            answers.append(said.about(f"on the branch {branch.removeprefix('refs/heads/')}"))
            commits |= other.commits
            left_open += [branch] if other.is_open else []
        lost = discarded_work(store, turn, tree)
        answer = Answer.joined([*answers, Answer(lost)])
        if answer.to_agent:
            start, rounds = turn.baseline, turn.rounds + 1
        else:
            # The turn is over. A later stop with no prompt is compared with the tree as it is now.
            start = baseline.save_baseline(store, tree).replace(commit=task.base)
            rounds = turn.rounds
        turn = turn.replace(baseline=start, task=task, rounds=rounds, branches=left_open)
        turn.replace(finished=not answer.to_agent).save()
        is_needed = task.is_open or left_open or lost or answer.to_agent
        turn.keep_in_cache(baseline.saved_files(store, commits) if is_needed else [])
        return answer

    def _admit(self, untracked: list[str]) -> None:
        base = self.turn.baseline.commit
        before = Snapshot.of(self.store, base).entries if untracked else {}
        if added := untracked - before.keys():
            check_limit(len(added), self.reviewer_for(self.store, base).policy.limits.changed_files)

    def _judge(self, task: Task, base: str, tree: str, branch: str = "") -> tuple[Task, Answer]:
        store, waived = self.store, waived_ids(self.store.root)
        is_unchanged = tree == baseline.tree_of(store, task.end)
        aside = [
            test for finding in task.still_red if finding.id in waived for test in finding.tests
        ]
        task = task.replace(
            still_red=[finding for finding in task.still_red if finding.id not in waived],
            set_aside=task.set_aside.union(aside),
        )
        if is_unchanged and task.verdict and task.decisions == decisions(store.root):
            return task, Answer(
                f"{task.verdict}\nThe agent has changed nothing since, and may stop."
            )
        if baseline.tree_of(store, base) != baseline.tree_of(store, task.base):
            task = task.replace(red_on_base=None)
        task, end = task.replace(base=base), baseline.save_tree(store, tree)
        if is_unchanged and not task.is_open:
            return task, Answer(self._nothing_to_review(task, was_open=False))
        if tree == baseline.tree_of(store, base):
            told = self._nothing_to_review(task, was_open=task.is_open)
            return task.replace(end=end, is_open=False, verdict="", red={}, proved=()), Answer(told)
        # A review ends by pruning the cache.
        in_use = task.commits | self.turn.work.commits | {end, self.turn.start or end}
        self.turn.keep_in_cache(baseline.saved_files(store, in_use))
        try:
            reviewer = self.reviewer_for(store, base)
            report = reviewer.review(task, self.turn.told_before, self.last_message, branch)
        except (DemurError, OSError) as error:
            verdict = messages.failure(str(error)) + messages.still_open(task.verdict)
            task = task.replace(end=end, is_open=True, verdict=verdict)
            return task.replace(decisions=decisions(store.root)), Answer(verdict)
        verdict = messages.verdict(report)
        if not self.turn.saw_prompt:
            verdict += "\n  compared with: the last commit, since the prompt hook did not run"
        if report.findings or report.verdict != "needs-human":
            verdict += f"\n  whole report: {reviewer.command(report, branch)}"
        # A turn that only talks is not sent back for work that it was told of before.
        is_new_work = not is_unchanged or not task.told
        task = task.after(store, report, end, reviewer.policy_file)
        task = task.replace(verdict=verdict, decisions=decisions(store.root))
        return self._send_back(task, report, reviewer, is_new_work)

    def _send_back(
        self, task: Task, report: Report, reviewer: Reviewer, is_new_work: bool
    ) -> tuple[Task, Answer]:
        verdict, rounds, number = task.verdict, reviewer.policy.hook.rounds, self.turn.rounds + 1
        causes = _causes(report, task, self.turn.told_before) if is_new_work else []
        if causes and number <= rounds:
            told = task.told.union(*((finding.id, *finding.tests) for finding in causes))
            to_person = f"{verdict}\nThe agent was sent back (round {number} of {rounds})."
            return task.replace(told=told), Answer(
                to_person, messages.work_to_redo(causes, number, rounds)
            )
        if causes:
            verdict += f"\nThe agent has used its rounds (hook.rounds = {rounds}), and may stop."
        elif report.verdict == "blocked":
            verdict += "\nThe agent was told of this in an earlier turn, and may stop."
        return task, Answer(verdict)

    def _nothing_to_review(self, task: Task, *, was_open: bool) -> str:
        if was_open and self.turn.rounds:
            told = "Demur: the agent was sent back, and undid its work. This turn changed nothing."
        elif was_open:
            told = "Demur: the work that was open has been undone, so nothing is open now."
        elif not self.turn.saw_prompt:
            told = messages.failure("the prompt hook did not run, and nothing is uncommitted")
        else:
            told = "Demur: this turn changed nothing." if task.still_red else ""
        return "\n".join([told, *messages.still_red(task.still_red)])


def _causes(report: Report, task: Task, told_before: Set[str]) -> list[Finding]:
    """What to send the agent back for."""
    from reviewer.follow import Earlier

    causes = [f for f in report.findings if f.blocking and Earlier(told=told_before).is_news(f)]
    # A red test that runs the changed lines was probably the task. Any other is only named.
    tried = (f for f in task.still_red if f.details and not task.told.issuperset(f.tests))
    return [*causes, *tried]

"""Beginning a turn: saving the tree, and taking up what earlier turns left open."""

from reviewer.change import Store
from reviewer.hooks import baseline
from reviewer.hooks.baseline import Baseline, differing
from reviewer.hooks.elsewhere import worktrees
from reviewer.hooks.tasks import Task, load_task
from reviewer.hooks.turns import Turn, load_turn
from reviewer.util.cache import prune_cache


def begin_turn(store: Store, session: str, policy_file: str | None) -> str:
    """Returns what to tell the person."""
    previous = load_turn(session, store.root)
    start = baseline.save_baseline(store, baseline.working_tree(store))
    task, told = _task_to_resume(store, previous, start), ""
    if task and not task.exists_in(store):
        told = _LOST if task.is_open else ""
        task = None
    if task and previous and task is previous.task and not previous.finished:
        task = task.replace(head=start.head)
        if differing(store, task.end, start.commit):
            base = baseline.base_for_review(store, previous.baseline)
            task = task.replace(base=base, end=start.commit, is_open=True, verdict="")
            told = "Demur: the last turn was interrupted. Its work joins this turn's review."
    fresh = Task(base=start.commit, end=start.commit)
    task = task.resumed(store, start.commit, session, policy_file) if task else fresh
    turn = Turn(
        session=session,
        checkout=store.root,
        baseline=start.replace(commit=task.base),
        task=task.replace(head=start.head, session=session),
        start=start.commit,
        worktrees=tuple(worktrees(store)),
        branches=previous.branches if previous else (),
        told_before=task.told,
    )
    turn.save()
    turn.keep_in_cache(baseline.saved_files(store, task.commits))
    prune_cache()
    return told


_LOST = (
    "Demur: an earlier turn was left blocked or unreviewed, and its saved tree is gone. Run"
    " `review` on the whole branch."
)


def _task_to_resume(store: Store, previous: Turn | None, start: Baseline) -> Task | None:
    """The session's own open task, unless a person has left its branch and its work behind."""
    own, of_branch = previous and previous.task, load_task(store.root, start.branch)
    if not (previous and own and own.exists_in(store)):
        return of_branch or own or None
    is_here = previous.baseline.branch == start.branch or not previous.finished
    if not (is_here or of_branch):
        is_here = bool(
            differing(store, own.base, own.end) - differing(store, own.end, start.commit)
        )
    return own if is_here and (own.is_open or not previous.finished or not of_branch) else of_branch

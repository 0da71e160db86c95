"""Work that a turn did outside the working tree: in a new worktree, or on another branch."""

from pathlib import Path

from reviewer.change import Store
from reviewer.hooks import baseline
from reviewer.hooks.baseline import Baseline
from reviewer.hooks.tasks import Task, load_task
from reviewer.hooks.turns import Turn, has_turn


def worktrees(store: Store) -> dict[Path, str]:
    """Each with the branch that it has checked out."""
    found: dict[Path, str] = {}
    for record in store.line("worktree", "list", "--porcelain").split("\n\n"):
        fields = dict(line.partition(" ")[::2] for line in record.split("\n"))
        found[Path(fields["worktree"]).resolve()] = fields.get("branch", "")
    return found


def new_worktrees(store: Store, turn: Turn) -> list[Path]:
    """Those added during the turn. One in which a session has its own turn is left to that turn."""
    added = (
        [] if turn.worktrees is None else [p for p in worktrees(store) if p not in turn.worktrees]
    )
    return [path for path in added if (path / ".git").exists() and not has_turn(path)]


def turn_in_worktree(store: Store, main: Turn) -> Turn:
    """`store` is a new worktree's. Its turn starts from the commit that it was made at."""
    head = baseline.head_of(store)
    start = _fork(store, main.baseline, head)
    saved = baseline.save_tree(store, baseline.tree_of(store, start))
    return Turn(
        session=main.session,
        checkout=store.root,
        baseline=main.baseline.replace(commit=saved, head=start, branch=baseline.branch_of(store)),
        task=Task(base=saved, end=saved, session=main.session),
        told_before=main.told_before,
    )


def other_branches(store: Store, turn: Turn) -> dict[str, Task]:
    """The branches with commits of the agent's that no worktree has, each with its task."""
    if not (turn.saw_prompt and turn.baseline.head):
        return {}
    form = "--format=%(objectname) %(refname)"
    rows = store.line("for-each-ref", "--no-merged=HEAD", form, "refs/heads").splitlines()
    checked_out, found = set(worktrees(store).values()), {}
    for tip, branch in (row.split(" ", 1) for row in rows):
        task = load_task(store.root, branch)
        task = task if task and task.is_open and task.exists_in(store) else None
        fork = tip if tip in turn.baseline.tips else _fork(store, turn.baseline, tip)
        if branch not in checked_out and (fork != tip or (task and branch in turn.branches)):
            found[branch] = task or Task(
                base=baseline.save_tree(store, baseline.tree_of(store, fork)), end=fork
            )
    return found


def _fork(store: Store, start: Baseline, tip: str) -> str:
    """The newest commit, at or under `tip`, that was not made in this turn."""
    older = sorted(baseline.built_on(store, start, [tip]))
    return store.line("rev-list", "--max-count=1", *older) if older else tip

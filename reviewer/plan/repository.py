"""Where a plan is to be carried out: a repository's working tree, if there is one."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from reviewer.change import Snapshot, Store
from reviewer.change.revisions import find_tip
from reviewer.change.worktree import capture
from reviewer.errors import UsageError
from reviewer.execution.scratch import scratch_folder
from reviewer.plan.document import Plan
from reviewer.policy import Policy, load_policy


@dataclass(frozen=True)
class PlanRepository:
    policy: Policy
    root: Path | None = None
    code: Snapshot | None = None
    """The working tree, without the plan itself. None outside a repository."""
    has_commits: bool = False


@contextmanager
def open_repository(
    plan: Plan, repo: str | Path, base: str | None, policy: str | Path | None
) -> Iterator[PlanRepository]:
    """Unlike a review, this needs no commit and no interpreter, and runs none of the code."""
    with scratch_folder() as scratch:
        if not (store := _store(Path(repo), scratch)):
            if base:
                raise UsageError("--base was given outside a repository", "drop it, or give --repo")
            yield PlanRepository(load_policy(choice=policy))
            return
        with closing(store):
            tip = _tip(store, base)
            tree = Snapshot.of(store, capture(store, staged=False)[0])
            loaded = load_policy((Snapshot.of(store, tip) if tip else tree).policy_text, policy)
            code = tree.with_files(dict.fromkeys(plan.copies_in(tree)))
            yield PlanRepository(loaded, store.root, code, has_commits=bool(tip))


def _store(folder: Path, scratch: Path) -> Store | None:
    try:
        return Store(folder, scratch)
    except UsageError as error:
        # A repository that git refuses to read must not pass for no repository.
        if "not a git repository (or any" in error.cause:
            return None
        raise


def _tip(store: Store, base: str | None) -> str | None:
    if base:
        return find_tip(store, base)
    for name in (None, "HEAD"):
        with suppress(UsageError):
            return find_tip(store, name)
    return None

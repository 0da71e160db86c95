"""From `--base` and `--head` to a `Change`."""

from dataclasses import dataclass
from functools import cached_property

from reviewer.change.diff import FileChange, diff
from reviewer.change.snapshot import Snapshot
from reviewer.change.store import Store
from reviewer.change.worktree import capture
from reviewer.errors import UsageError
from reviewer.findings import Unreviewed
from reviewer.text import decode


@dataclass(frozen=True)
class Commit:
    author: str
    committer: str
    message: str


@dataclass(frozen=True)
class Change:
    store: Store
    base_commit: str
    """The merge base."""
    tip_commit: str
    head_commit: str | None
    """None for the index or the working tree."""
    head_tree: str
    base: Snapshot
    head: Snapshot
    tip: Snapshot
    """The tip of `--base`: the one trusted source of policy, rules and tool settings."""
    files: tuple[FileChange, ...]
    skipped: tuple[Unreviewed, ...]

    @cached_property
    def by_new_path(self) -> dict[str, FileChange]:
        return {file.new_path: file for file in self.files if file.new_path}

    @cached_property
    def by_old_path(self) -> dict[str, FileChange]:
        return {file.old_path: file for file in self.files if file.old_path}

    def old_path(self, path: str) -> str | None:
        """A head file's path on the base. None if the file is new."""
        return self.by_new_path[path].old_path if path in self.by_new_path else path

    def new_path(self, path: str) -> str | None:
        """A base file's path on the head. None if the file was deleted."""
        return self.by_old_path[path].new_path if path in self.by_old_path else path

    def added_lines(self, file: FileChange) -> list[tuple[int, str]]:
        lines = self.head.lines(file.path) if file.added else []
        return [(number, text) for number, text in enumerate(lines, 1) if number in file.added]

    @cached_property
    def commits(self) -> list[Commit]:
        """Oldest first. The defect search must never see these."""
        span = f"{self.base_commit}..{self.head_commit or 'HEAD'}"
        form = "--format=%an <%ae>%n%cn <%ce>%n%B"
        log = self.store.run("log", "-z", "--reverse", "--no-show-signature", form, span, "--")
        return [Commit(*entry.split("\n", 2)) for entry in decode(log).split("\0") if entry]


def find_tip(store: Store, base: str | None) -> str:
    """The commit that `--base` names."""
    if base:
        return _commit(store, base, "--base")
    for name in ("origin/HEAD", "main", "master"):
        if commit := _lookup(store, name):
            return commit
    _commit(store, "HEAD", "--head")
    raise UsageError(
        "this clone has no origin/HEAD, main or master to compare with",
        "name the target branch with --base, after `git fetch origin BRANCH` if need be",
    )


def load_change(
    store: Store,
    tip_commit: str,
    tip: Snapshot,
    *,
    head: str | None,
    staged: bool,
    max_files: int,
    max_lines: int,
) -> Change:
    if head and staged:
        raise UsageError("--head and --staged name different heads", "give one of them")
    last = _commit(store, head or "HEAD", "--head")
    base = _merge_base(store, tip_commit, last)
    skipped: list[Unreviewed] = []
    if head:
        tree = store.line("rev-parse", f"{last}^{{tree}}")
    else:
        tree, skipped = capture(store, staged=staged)
    files = diff(store, base, tree, max_files, max_lines)
    return Change(
        store=store,
        base_commit=base,
        tip_commit=tip_commit,
        head_commit=last if head else None,
        head_tree=tree,
        base=tip if base == tip_commit else Snapshot.of(store, base),
        head=Snapshot.of(store, tree),
        tip=tip,
        files=tuple(files),
        skipped=tuple(skipped),
    )


def _lookup(store: Store, name: str) -> str:
    target = f"{name}^{{commit}}"
    return store.line("rev-parse", "-q", "--verify", "--end-of-options", target, ok=(0, 1, 128))


def _is_shallow(store: Store) -> bool:
    return store.line("rev-parse", "--is-shallow-repository") == "true"


_DEEPEN = "git fetch --unshallow origin (with actions/checkout, set fetch-depth: 0)"


def _commit(store: Store, name: str, option: str) -> str:
    if commit := _lookup(store, name):
        return commit
    if name == "HEAD":
        fix = "commit a base to compare with (past the pre-commit hook: SKIP=demur git commit)"
        raise UsageError("this branch has no commits yet", fix)
    fetch = f"git fetch origin {name.removeprefix('origin/')}"
    if _is_shallow(store):
        raise UsageError(f"{name!r} is not in this shallow clone", f"{_DEEPEN}, or {fetch}")
    raise UsageError(f"{name!r} is not in this clone", f"{fetch}, or give another {option}")


def _merge_base(store: Store, tip: str, head: str) -> str:
    if base := store.line("merge-base", tip, head, ok=(0, 1)):
        return base
    if _is_shallow(store):
        raise UsageError("this shallow clone lacks the commit where the change begins", _DEEPEN)
    raise UsageError("the base and the head share no history", "give another --base")

"""From `--base` and `--head` to a `Change`."""

import os
import shlex
from dataclasses import dataclass
from functools import cached_property

from reviewer.change.diff import FileChange, check_limit, diff
from reviewer.change.entries import SUBMODULE
from reviewer.change.snapshot import Snapshot
from reviewer.change.store import Store
from reviewer.change.worktree import capture
from reviewer.errors import UsageError
from reviewer.findings import Unreviewed
from reviewer.util.text import decode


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
        if not self.head_commit and not _lookup(self.store, "HEAD"):
            return []
        span = f"{self.base_commit}..{self.head_commit or 'HEAD'}"
        form = "--format=%an <%ae>%n%cn <%ce>%n%B"
        command = ("log", "-z", "--reverse", "--no-show-signature", "--encoding=UTF-8", form)
        log = self.store.run(*command, span, "--")
        for picked in [] if self.head_commit else _being_picked(self.store):
            log += self.store.run(*command, "-1", picked, "--")
        return [Commit(*entry.split("\n", 2)) for entry in decode(log).split("\0") if entry]


def find_tip(store: Store, base: str | None) -> str:
    """The commit that `--base` names."""
    if base:
        return _commit(store, base, "--base")
    if commit := _default_branch(store):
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
    # A saved working tree can be the base before the branch has its first commit.
    uncommitted = not head and store.is_saved(tip_commit)
    last = tip_commit if uncommitted else _commit(store, head or "HEAD", "--head")
    base = _find_base(store, tip_commit, last, [] if head else _merging(store))
    before = tip if base == tip_commit else tip.at(base)
    skipped: list[Unreviewed] = []
    if head:
        tree = store.line("rev-parse", f"{last}^{{tree}}")
    else:
        tree, skipped = capture(
            store,
            staged=staged,
            admit=lambda untracked: check_limit(len(untracked - before.entries.keys()), max_files),
        )
    if uncommitted:
        # What was left out of the saved tree too, and has not changed since, is not this turn's.
        saved_at = store.saved_file(base).stat().st_mtime
        present = (u for u in skipped if os.path.lexists(store.root / u.path))
        older = [u for u in present if (store.root / u.path).lstat().st_ctime < saved_at]
        skipped = [u.replace(required=False) if u in older else u for u in skipped]
    files = diff(store, base, tree, max_files, max_lines)
    after = tip.at(tree)
    if files:
        skipped += _missing_submodules(store, before, after)
    return Change(
        store=store,
        base_commit=base,
        tip_commit=tip_commit,
        head_commit=last if head else None,
        head_tree=tree,
        base=before,
        head=after,
        tip=tip,
        files=tuple(files),
        skipped=tuple(skipped),
    )


def _default_branch(store: Store) -> str | None:
    return next(filter(None, (_lookup(store, n) for n in ("origin/HEAD", "main", "master"))), None)


def _merging(store: Store) -> list[str]:
    """The other parents of the commit that an unfinished merge will make."""
    file = store.git_dir / "MERGE_HEAD"
    return file.read_text("ascii").split() if file.is_file() else []


def _being_picked(store: Store) -> list[str]:
    """The commit that an unfinished cherry-pick or rebase is applying."""
    # REBASE_HEAD can outlast its rebase.
    rebasing = any((store.git_dir / name).is_dir() for name in ("rebase-merge", "rebase-apply"))
    name = "REBASE_HEAD" if rebasing else "CHERRY_PICK_HEAD"
    return [name] if (store.git_dir / name).is_file() else []


def _find_base(store: Store, tip: str, head: str, merging: list[str]) -> str:
    if store.is_saved(tip):
        return tip
    if merging and tip == head:
        # Compared with HEAD, all of the other branch would count as the author's work. It is the
        # change only when it is being merged into the default branch.
        trunk = _default_branch(store)
        into_trunk = trunk and _is_in(store, head, trunk) and not _is_in(store, merging[0], trunk)
        return head if into_trunk else merging[0]
    return _merge_base(store, tip, head, *merging)


def _is_in(store: Store, commit: str, branch: str) -> bool:
    return store.line("merge-base", commit, branch, ok=(0, 1)) == commit


def _missing_submodules(store: Store, *sides: Snapshot) -> list[Unreviewed]:
    missing = {}
    for side in sides:
        for path, entry in side.on_disk.items():
            if entry.mode != SUBMODULE:
                continue
            if store.submodule(path):
                # The user's own test runs have this submodule, and ours would not.
                fix = f"git -C {shlex.quote(path)} fetch origin {entry.blob}"
                reason = f"this submodule's clone lacks a commit that the tests need; run {fix}"
                missing[path] = Unreviewed(path=path, reason=reason, required=True)
            else:
                reason = "submodule that is not checked out; run git submodule update --init"
                missing[path] = Unreviewed(path=path, reason=reason)
    return list(missing.values())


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


def _merge_base(store: Store, tip: str, *parents: str) -> str:
    """Given several parents, git finds the base of the tip and of a merge of them."""
    if base := store.line("merge-base", tip, *parents, ok=(0, 1)):
        return base
    if _is_shallow(store):
        raise UsageError("this shallow clone lacks the commit where the change begins", _DEEPEN)
    raise UsageError("the base and the head share no history", "give another --base")

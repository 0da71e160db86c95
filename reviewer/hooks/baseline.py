"""The working tree as it was at the prompt, saved as a commit outside the repository."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from reviewer.change import Store
from reviewer.change.worktree import capture
from reviewer.execution.scratch import scratch_folder
from reviewer.findings import Frozen
from reviewer.util.text import decode

KEEP_SECONDS = 7 * 24 * 3600


class Baseline(Frozen):
    commit: str
    """Holds the working tree, untracked files included. Its parent is `head`."""
    head: str
    """Empty before the first commit."""
    branch: str
    tips: tuple[str, ...]
    """Where HEAD and every branch and tag pointed."""
    time: int


@contextmanager
def open_store(checkout: Path) -> Iterator[Store]:
    with scratch_folder() as scratch, closing(Store(checkout, scratch, save=True)) as store:
        yield store


def working_tree(store: Store, admit: Callable[[list[str]], object] = lambda paths: None) -> str:
    return capture(store, staged=False, conflicts=True, admit=admit)[0]


def saved_files(store: Store, baseline: Baseline) -> list[Path]:
    """The files in the cache that hold the baseline's objects."""
    since = [f"^{baseline.head}"] if baseline.head else []
    ids = store.line("rev-list", "--objects", "--no-object-names", baseline.commit, *since).split()
    folder = store.saved_objects
    return [folder / "pack", folder / "lfs", *map(store.saved_file, ids)]


def committed_tree(store: Store) -> str:
    return tree_of(store, "HEAD") if _head(store) else store.line("mktree")


def tree_of(store: Store, commit: str) -> str:
    return store.line("rev-parse", f"{commit}^{{tree}}")


def save_baseline(store: Store, tree: str) -> Baseline:
    head = _head(store)
    tips = store.line("rev-parse", "--branches", "--tags", "--remotes").split() + head.split()
    return Baseline(
        commit=_commit(store, tree, head.split()),
        head=head,
        branch=_branch(store),
        tips=tuple(set(tips)),
        time=int(time.time()),
    )


def base_for_review(store: Store, baseline: Baseline) -> str:
    """The baseline, plus whatever came from commits that the agent did not make.

    A turn may pull, merge, rebase or switch branches. Others' work is not the agent's to mend.
    """
    if not baseline.head or not (head := _head(store)):
        return baseline.commit
    switched = _branch(store) != baseline.branch
    imported = sorted(_built_on(store, baseline, head) - {baseline.head})
    index = store.new_index()
    store.run("read-tree", baseline.commit, index=index)
    for commit in imported:
        fork = store.line("merge-base", baseline.head, commit, ok=(0, 1))
        _copy_changes(store, baseline.head if switched else fork or commit, commit, index)
    tree = decode(store.run("write-tree", index=index)).strip()
    if tree == tree_of(store, baseline.commit):
        return baseline.commit
    return _commit(store, tree, [baseline.head, *imported])


def remove_old_files(folder: Path, pattern: str) -> None:
    """Git touches an object whenever it is saved again, so those in use stay young."""
    for file in folder.glob(pattern):
        with suppress(OSError):
            if file.stat().st_mtime < time.time() - KEEP_SECONDS:
                file.unlink()


def _built_on(store: Store, baseline: Baseline, head: str) -> set[str]:
    """The newest commits under HEAD, and under a merge in progress, that the agent did not make."""
    heads = [head, *store.line("rev-parse", "-q", "--verify", "MERGE_HEAD", ok=(0, 1)).split()]
    revisions = "".join(f"{rev}\n" for rev in [*heads, *(f"^{tip}" for tip in baseline.tips)])

    def new_commits(*options: str) -> list[str]:
        command = ("rev-list", "--ignore-missing", "--stdin", *options)
        return decode(store.run(*command, stdin=revisions.encode())).splitlines()

    unpublished = set(new_commits("--not", "--remotes"))
    own, parents = set(), set(heads)
    for line in new_commits("--timestamp", "--parents"):
        seconds, commit, *its_parents = line.split()
        # A new commit on a remote was either fetched or, if made since the prompt, pushed.
        if commit in unpublished or int(seconds) >= baseline.time:
            own.add(commit)
            parents.update(its_parents)
    return parents - own


def _copy_changes(store: Store, old: str, new: str, index: Path) -> None:
    """In `index`, give each path that differs between two commits its content in `new`."""
    fields = store.run("diff-tree", "-r", "-z", "--raw", old, new).split(b"\0")[:-1]
    entries = []
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, blob, _ = header.split()
        entries.append(b"%s %s\t%s\0" % (mode, blob, path))  # mode 0 removes the path
    store.run("update-index", "-z", "--index-info", stdin=b"".join(entries), index=index)


def _commit(store: Store, tree: str, parents: list[str]) -> str:
    # Written out in full, so that it needs neither the user's identity nor their signing key.
    person = f"Demur <> {int(time.time())} +0000"
    headers = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
    text = "\n".join([*headers, f"author {person}", f"committer {person}", "", "Before the turn\n"])
    command = ("hash-object", "-t", "commit", "-w", "--stdin")
    return decode(store.run(*command, stdin=text.encode())).strip()


def _head(store: Store) -> str:
    return store.line("rev-parse", "-q", "--verify", "HEAD", ok=(0, 1))


def _branch(store: Store) -> str:
    return store.line("symbolic-ref", "-q", "HEAD", ok=(0, 1))

"""Making patches and applying them to snapshots. Nothing here touches the working tree."""

import codecs
import sys
from dataclasses import replace
from pathlib import Path

from reviewer.change import Change, FileChange, Snapshot, Store
from reviewer.change.diff import diff
from reviewer.change.entries import write_index
from reviewer.errors import StepError, UsageError


def apply_patch(store: Store, snapshot: Snapshot, patch: bytes) -> Snapshot:
    """A patch that names its blobs, as ours do, is merged with changes to nearby lines."""
    patch = patch.removeprefix(codecs.BOM_UTF8)
    if patch.partition(b"\n")[0].endswith(b"\r"):
        patch = patch.replace(b"\r\n", b"\n")
    index = write_index(store, snapshot.entries)
    options = ("--cached", "--3way", "--whitespace=nowarn", "--ignore-whitespace")
    store.run("apply", *options, stdin=patch, index=index)
    return snapshot.at(_write_tree(store, index))


def apply_patch_file(change: Change, file: Path) -> Snapshot:
    """The head with a user's patch applied."""
    try:
        return apply_patch(change.store, change.head, file.read_bytes())
    except StepError as error:
        cause = f"{file} does not apply to the head: {error.cause}"
        raise UsageError(cause, "make it with `git diff`, on top of the head") from None


def patch_between(store: Store, old: Snapshot, new: Snapshot) -> bytes:
    options = ("-r", "-p", "--full-index", "--text", "--no-renames")
    return store.run("diff-tree", *options, _tree(store, old), _tree(store, new))


def files_between(store: Store, old: Snapshot, new: Snapshot) -> list[FileChange]:
    trees = _tree(store, old), _tree(store, new)
    return diff(store, *trees, sys.maxsize, sys.maxsize)


def with_head(change: Change, head: Snapshot) -> Change:
    """The change as it would be if it ended in `head`."""
    files = tuple(files_between(change.store, change.base, head))
    tree = _tree(change.store, head)
    return replace(change, head=head, head_tree=tree, head_commit=None, files=files)


def with_base(change: Change, base: Snapshot) -> Change:
    """The change as it would be if it started from `base`."""
    return replace(change, base=base, files=tuple(files_between(change.store, base, change.head)))


def _tree(store: Store, snapshot: Snapshot) -> str:
    return _write_tree(store, write_index(store, snapshot.entries))


def _write_tree(store: Store, index: Path) -> str:
    return store.run("write-tree", "--missing-ok", index=index).decode().strip()

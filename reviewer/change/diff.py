"""Which files differ, and in which lines."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from reviewer.change.entries import LINK, SUBMODULE, Entry
from reviewer.change.kinds import is_python
from reviewer.change.store import Store
from reviewer.errors import UsageError

LARGEST_TEXT = 8 * 2**20

_EXACT_FORMAT = ("-U0", "--inter-hunk-context=0", "--no-ext-diff", "--no-textconv", "--no-color")
_RENAMES = ("-r", "-M", "-l2000", "--ignore-submodules=none")
# Lines of content start with +, - or a backslash, so they never match a header.
_HEADER = re.compile(
    rb"^(?:index (\w+)\.\.(\w+)|@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)", re.MULTILINE
)

Kind = Literal["text", "binary", "link", "submodule", "oversized"]


class Hunk(NamedTuple):
    """Line numbers removed and added. An empty range starts at the line after the gap."""

    old: range
    new: range


@dataclass(frozen=True)
class FileChange:
    old_path: str | None
    new_path: str | None
    kind: Kind
    hunks: tuple[Hunk, ...]

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""

    @cached_property
    def added(self) -> frozenset[int]:
        return frozenset(line for hunk in self.hunks for line in hunk.new)

    @cached_property
    def removed(self) -> frozenset[int]:
        return frozenset(line for hunk in self.hunks for line in hunk.old)

    def follow(self, old_line: int) -> range:
        """Where a line of the base went: its new number, or the lines that replaced it."""
        shift = 0
        for hunk in self.hunks:
            if old_line in hunk.old:
                return hunk.new
            if old_line < hunk.old.start:
                break
            shift = hunk.new.stop - hunk.old.stop
        return range(old_line + shift, old_line + shift + 1)


def diff(store: Store, old: str, new: str, max_files: int, max_lines: int) -> list[FileChange]:
    """The change from one tree to another. Past either limit it is refused."""
    # Refuse before the slow search for renames. A rename accounts for at most two paths.
    plain = store.names("diff-tree", *_RENAMES, "--no-renames", "-z", "--raw", old, new)
    check_limit(len(plain) // 4, max_files)
    may_rename = {"A", "D"} <= {header[-1] for header in plain[::2]}
    raw = store.names("diff-tree", *_RENAMES, "-z", "--raw", old, new) if may_rename else plain
    fields, records = iter(raw), []
    for header in fields:
        old_mode, new_mode, old_blob, new_blob, status = header[1:].split()
        first = next(fields)
        second = next(fields) if status[0] == "R" else first
        before = None if status == "A" else (first, Entry(old_mode, old_blob))
        after = None if status == "D" else (second, Entry(new_mode, new_blob))
        records.append((before, after))
    check_limit(len(records), max_files)

    edited = ("-p", "--full-index", "--diff-filter=MR", *_RENAMES, *_EXACT_FORMAT)
    patches = _parse_hunks(store.run("diff-tree", *edited, old, new))
    files, lines = [], 0
    for before, after in records:
        sides = [side[1] if side else None for side in (before, after)]
        path, entry = after or before or ("", None)
        assert entry is not None
        kind = _kind(store, path, entry)
        hunks = _file_hunks(store, patches, *sides) if kind == "text" else ()
        files.append(FileChange(before and before[0], after and after[0], kind, hunks))
        lines += sum(len(hunk.old) + len(hunk.new) for hunk in hunks)
        check_limit(lines, max_lines, "lines")
    return files


def check_limit(size: int, limit: int, unit: str = "files") -> None:
    if size > limit:
        raise UsageError(
            f"the change has more than {limit:,} {unit}",
            f"check --base, split the change, or raise limits.changed_{unit} in the policy",
        )


def _kind(store: Store, path: str, entry: Entry) -> Kind:
    if entry.mode in (LINK, SUBMODULE):
        return "link" if entry.mode == LINK else "submodule"
    # Decided by content, as git does, because the change could edit .gitattributes.
    if not is_python(path) and b"\0" in store.start_of(entry.blob, 8000):
        return "binary"
    return "oversized" if store.size(entry.blob) > LARGEST_TEXT else "text"


def _file_hunks(
    store: Store,
    patches: dict[tuple[str, str], list[Hunk]],
    old: Entry | None,
    new: Entry | None,
) -> tuple[Hunk, ...]:
    if old and new and old.is_file:
        if old.blob == new.blob:
            return ()
        pair = old.blob, new.blob
        # Git printed no hunks for a file that an attribute calls binary.
        return tuple(patches.get(pair) or _parse_hunks(_diff_as_text(store, *pair))[pair])
    whole = Hunk(_all_lines(store, old), _all_lines(store, new))
    return (whole,) if whole.old or whole.new else ()


def _diff_as_text(store: Store, old: str, new: str) -> bytes:
    return store.run("diff", "--text", "--full-index", *_EXACT_FORMAT, old, new)


def _all_lines(store: Store, entry: Entry | None) -> range:
    data = store.read(entry.blob) if entry and entry.is_file else b""
    return range(1, 1 + data.count(b"\n") + (bool(data) and not data.endswith(b"\n")))


def _parse_hunks(patch: bytes) -> dict[tuple[str, str], list[Hunk]]:
    """Hunks by pair of blob ids, so that file names need no parsing."""
    found: dict[tuple[str, str], list[Hunk]] = {}
    current: list[Hunk] = []
    for match in _HEADER.finditer(patch):
        if match[1]:
            current = found[match[1].decode(), match[2].decode()] = []
        else:
            current.append(Hunk(_span(match[3], match[4]), _span(match[5], match[6])))
    return found


def _span(start: bytes, length: bytes | None) -> range:
    size = 1 if length is None else int(length)
    first = int(start) + (size == 0)
    return range(first, first + size)

"""The change's edits to the code under test, in pieces that can be reverted one by one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from itertools import groupby

from reviewer.change import FileChange, Hunk, Snapshot
from reviewer.change.snapshot import Entry
from reviewer.project import Project
from reviewer.syntax import Outline
from reviewer.util.text import words

_MOST_LINES_PAIRED = 12
Owner = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class SourceEdit:
    file: FileChange
    hunk: Hunk | None
    """None for the file as a whole: it is new, deleted, moved or not text."""
    function: tuple[str, ...] = ()
    """The names of the function that holds the edit, if both sides have it."""
    old: str = ""
    new: str = ""

    @property
    def place(self) -> str:
        return f"{self.file.path}:{self.hunk.new.start}" if self.hunk else self.file.path

    @property
    def only_removes(self) -> bool:
        """It deletes a file, lines, or some words of a line."""
        if not self.hunk:
            return not self.file.new_path
        return not self.new or words(self.new) < words(self.old)


def source_edits(project: Project, base: Snapshot) -> list[SourceEdit]:
    """Code first."""
    edits: list[SourceEdit] = []
    files = [f for f in project.change.files if f.path not in project.roles.changed]
    for file in sorted(files, key=lambda file: not project.is_code(file.path)):
        if file.old_path and file.new_path:
            edits += _split(project, file, base)
        if file.old_path != file.new_path or not file.hunks:
            edits.append(SourceEdit(file, None))
    return edits


def _split(project: Project, file: FileChange, base: Snapshot) -> Iterator[SourceEdit]:
    """Git joins neighbouring lines into one hunk, which would tie a bug to a tested feature."""
    head = project.change.head
    old_lines, new_lines = base.lines(file.old_path or ""), head.lines(file.path)
    before, after = project.outline(base, file.old_path), project.outline(head, file.path)
    shared = {scope.names for scope in before.scopes} & {scope.names for scope in after.scopes}
    old_owners, new_owners = _owners(before, old_lines, shared), _owners(after, new_lines, shared)
    for hunk in file.hunks:
        for owner, part in _by_owner(hunk, old_owners, new_owners):
            for piece in _by_line(part, old_lines, new_lines):
                old, new = _text(old_lines, piece.old), _text(new_lines, piece.new)
                if old != new:
                    yield SourceEdit(file, piece, owner if owner in shared else (), old, new)


def _text(lines: list[str], numbers: range) -> str:
    return "\n".join(lines[numbers.start - 1 : numbers.stop - 1]).strip("\n")


def _owners(outline: Outline, lines: list[str], shared: set[Owner]) -> dict[int, Owner]:
    """For each line, the outermost function around it, or a class that only this side has."""
    owners: dict[int, Owner] = {}
    for scope in outline.scopes:
        for number in scope.lines if not scope.is_class or scope.names not in shared else ():
            owners.setdefault(number, scope.names)
    for number, line in enumerate(lines, 1):
        if not line.strip() and number - 1 in owners:
            owners.setdefault(number, owners[number - 1])
    return owners


def _by_owner(
    hunk: Hunk, old_owners: dict[int, Owner], new_owners: dict[int, Owner]
) -> Iterator[tuple[Owner, Hunk]]:
    old, new = _runs(hunk.old, old_owners), _runs(hunk.new, new_owners)
    old_starts = [lines.start for _, lines in old] + [hunk.old.stop]
    new_starts = [lines.start for _, lines in new] + [hunk.new.stop]
    matcher = SequenceMatcher(None, [owner for owner, _ in old], [owner for owner, _ in new])
    for kind, a, a_end, b, b_end in matcher.get_opcodes():
        if kind == "equal":
            for (owner, before), (_, after) in zip(old[a:a_end], new[b:b_end], strict=True):
                yield owner, Hunk(before, after)
            continue
        for owner, before in old[a:a_end]:
            yield owner, Hunk(before, range(new_starts[b], new_starts[b]))
        for owner, after in new[b:b_end]:
            yield owner, Hunk(range(old_starts[a_end], old_starts[a_end]), after)


def _runs(numbers: range, owners: dict[int, Owner]) -> list[tuple[Owner, range]]:
    groups = [(o, list(run)) for o, run in groupby(numbers, lambda n: owners.get(n, ()))]
    return [(owner, range(run[0], run[-1] + 1)) for owner, run in groups]


def _by_line(hunk: Hunk, old_lines: list[str], new_lines: list[str]) -> Iterator[Hunk]:
    """Each line that was edited in place, apart from the lines added or removed around it."""
    old_at, new_at = hunk.old.start, hunk.new.start
    is_small = max(len(hunk.old), len(hunk.new)) <= _MOST_LINES_PAIRED
    for number in hunk.old if is_small else ():
        rest = [line[:200] for line in new_lines[new_at - 1 : hunk.new.stop - 1]]
        for line in get_close_matches("".join(old_lines[number - 1 : number])[:200], rest, n=1):
            match = new_at + rest.index(line)
            yield Hunk(range(old_at, number), range(new_at, match))
            yield Hunk(range(number, number + 1), range(match, match + 1))
            old_at, new_at = number + 1, match + 1
    yield Hunk(range(old_at, hunk.old.stop), range(new_at, hunk.new.stop))


def revert(head: Snapshot, base: Snapshot, edits: Iterable[SourceEdit]) -> Snapshot:
    """The head with these edits undone."""
    by_file = defaultdict(list)
    for edit in edits:
        by_file[edit.file.old_path or "", edit.file.new_path or ""].append(edit.hunk)
    files: dict[str, bytes | Entry | None] = {}
    for (old_path, new_path), hunks in by_file.items():
        if None in hunks:
            files |= {path: base.entries.get(path) for path in (old_path, new_path) if path}
            continue
        old, new = (
            (base.read(old_path) or b"").split(b"\n"),
            (head.read(new_path) or b"").split(b"\n"),
        )
        for hunk in sorted(filter(None, hunks), key=_position, reverse=True):
            restored = old[hunk.old.start - 1 : hunk.old.stop - 1]
            new[hunk.new.start - 1 : hunk.new.stop - 1] = restored
        files[new_path] = b"\n".join(new)
    return head.with_files(files)


def _position(hunk: Hunk) -> tuple[int, int, int]:
    return hunk.new.start, hunk.new.stop, hunk.old.start

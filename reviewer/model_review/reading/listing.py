"""Code as a model reads it: numbered lines, with the definitions around each change."""

from collections.abc import Iterable, Iterator

from reviewer.change import Change, FileChange, Snapshot
from reviewer.languages import outline
from reviewer.syntax import Outline
from reviewer.util.text import printable

_WHOLE_FUNCTION = 160  # lines
_MARGIN = 8
_GAP = "      ..."


def row(mark: str, number: int, text: str) -> str:
    return f"{mark}{number:>5} | {printable(text)}"


def surroundings(file: Outline, span: range) -> set[int]:
    """The lines that a reader needs in order to understand `span`."""
    lines = set(range(span.start - _MARGIN, span.stop + _MARGIN))
    for edge in {span.start, max(span.start, span.stop - 1)}:
        for scope in file.around(edge):
            if not scope.is_class and len(scope.lines) <= _WHOLE_FUNCTION:
                lines.update(scope.lines)
                break
            lines.update(scope.header)
            if not scope.is_class:
                lines.update(range(edge - 4 * _MARGIN, edge + 4 * _MARGIN))
    return lines


def heading(change: Change, file: FileChange) -> str:
    if not file.old_path or not file.new_path:
        what = "added" if file.new_path else "deleted"
    elif file.old_path != file.new_path:
        what = f"renamed from {file.old_path}"
    else:
        modes = change.base.entries[file.path].mode, change.head.entries[file.path].mode
        what = "edited" if modes[0] == modes[1] else "mode {} to {}".format(*modes)
    return f"=== {file.path!r} ({what})"


def diff_rows(change: Change, file: FileChange) -> list[str]:
    """`+` and unmarked rows have the head's line numbers, and `-` rows the base's."""
    old, new = change.base.lines(file.old_path or ""), change.head.lines(file.new_path or "")
    shown: set[int] = set()
    for hunk in file.hunks:
        shown.update(hunk.new)
        if file.old_path:
            shown |= surroundings(outline(change.head, file.path), hunk.new)
    removed = {hunk.new.start: hunk.old for hunk in file.hunks}

    def rows() -> Iterator[str]:
        for number in sorted(shown):
            if number > 1 and number - 1 not in shown and number <= len(new):
                yield _GAP
            yield from (row("-", n, old[n - 1]) for n in removed.get(number, ()) if n <= len(old))
            if 1 <= number <= len(new):
                yield row("+" if number in file.added else " ", number, new[number - 1])

    return list(rows())


def file_diff(change: Change, file: FileChange) -> str:
    return "\n".join([heading(change, file), *diff_rows(change, file)])


def fit_diff(change: Change, files: Iterable[FileChange], room: int) -> tuple[str, list[str]]:
    """The diffs of as many whole files as fit in `room` bytes, and the paths of the others."""
    blocks, left_out = [], []
    for file in files:
        block = file_diff(change, file)
        if (size := len(block.encode())) <= room:
            blocks.append(block)
            room -= size
        else:
            left_out.append(file.path)
    return "\n\n".join(blocks), left_out


def excerpt(snapshot: Snapshot, path: str, line: int) -> str:
    """The code around one line."""
    lines = snapshot.lines(path)
    shown = surroundings(outline(snapshot, path), range(line, line + 1))
    rows = (row(" ", n, lines[n - 1]) for n in sorted(shown) if 1 <= n <= len(lines))
    return "\n".join([f"=== {path!r}", *rows])

"""The paths that `.gitattributes` marks as vendored or generated."""

import posixpath
import re
from collections.abc import Sequence

from reviewer.change.snapshot import Snapshot

_MARK = re.compile(r"([-!]?)(linguist-vendored|(?:linguist|gitlab)-generated)(?:=(\w+))?")


def marked_as_generated(side: Snapshot, paths: Sequence[str]) -> set[str]:
    """The last line that matches decides, and an inner file comes after an outer one."""
    files = [path for path in side.files if posixpath.basename(path) == ".gitattributes"]
    marks: dict[tuple[str, str], bool] = {}
    for file in sorted(files, key=len):
        prefix = file.removesuffix(".gitattributes")
        inside = [path for path in paths if path.startswith(prefix)]
        for pattern, *words in filter(None, map(str.split, side.lines(file))):
            for mark in filter(None, map(_MARK.fullmatch, words)):
                for path in (p for p in inside if _matches(pattern, p.removeprefix(prefix))):
                    marks[path, mark[2]] = not mark[1] and mark[3] != "false"
    return {path for (path, _), is_set in marks.items() if is_set}


def _matches(pattern: str, path: str) -> bool:
    from pathspec import GitIgnoreSpec  # slow to import

    try:
        return GitIgnoreSpec.from_lines([pattern]).match_file(path)
    except ValueError:
        return False

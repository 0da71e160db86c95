"""The names that one side's code has and the other's lacks: removed, renamed or moved."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cached_property
from typing import Literal, NamedTuple

from reviewer.change import Snapshot
from reviewer.change.python import Definition, Function, imported, module, strings, words
from reviewer.execution.roots import package_root
from reviewer.project import Project

_OPTION = re.compile(r"[-/.]*[^\W\d][\w./:-]+")
_LONGEST_COMPARED = 2000


class Name(NamedTuple):
    path: str
    scope: str
    name: str
    kind: Literal["definition", "variable", "import", "parameter"]


def _names(path: str, node: ast.AST, scope: str = "") -> Iterator[Name]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield Name(path, scope, child.name, "definition")
        if isinstance(child, ast.ClassDef):
            yield from _names(path, child, f"{scope}{child.name}.")
        elif isinstance(child, Function):
            for part in ast.walk(child):
                if isinstance(part, ast.arg):
                    yield Name(path, f"{scope}{child.name}.", part.arg, "parameter")
                elif scope and isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store):
                    yield Name(path, scope, part.attr, "variable")
        elif isinstance(child, ast.Import | ast.ImportFrom):
            yield from (Name(path, scope, name, "import") for name in imported(child))
        elif isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
            yield Name(path, scope, child.id, "variable")
        else:
            yield from _names(path, child, scope)


def _module_name(snapshot: Snapshot, path: str) -> str:
    root, _ = package_root(snapshot, path)
    inner = path.removeprefix(f"{root}/").removesuffix(".py").removesuffix("/__init__")
    return inner.replace("/", ".")


class NameDiff:
    """What tests written for `old` would miss in `new`."""

    def __init__(self, project: Project, old: Snapshot, new: Snapshot) -> None:
        self._project, self._old, self._new = project, old, new
        changed = {*project.change.by_old_path, *project.change.by_new_path}
        self._paths = sorted(p for p in changed - project.test_files.changed if p.endswith(".py"))
        before: set[Name] = set()
        after: set[Name] = set()
        for path in self._paths:
            before.update(_names(path, module(old, path)))
            after.update(_names(path, module(new, path)))
        self.lost, self._gained = sorted(before - after), sorted(after - before)

    @cached_property
    def lost_modules(self) -> dict[str, str]:
        """The path of each module that can no longer be imported, by its dotted name."""
        kept = {_module_name(self._new, path) for path in self._paths if path in self._new}
        had = {_module_name(self._old, path): path for path in self._paths if path in self._old}
        return {name: path for name, path in had.items() if name not in kept}

    @cached_property
    def lost_options(self) -> dict[str, str]:
        """Words that the code no longer spells, such as a format's name, each with its file."""
        kept = {text.lower() for path in self._paths for text in strings(module(self._new, path))}
        return {
            text: path
            for path in self._paths
            for text in strings(module(self._old, path))
            if text.lower() not in kept and _OPTION.fullmatch(text)
        }

    @cached_property
    def renames(self) -> dict[str, str]:
        """A guess from how the change edits its tests. Only a run shows whether it is right."""
        lost, gained = ({name.name for name in side} for side in (self.lost, self._gained))
        votes: Counter[tuple[str, str]] = Counter()
        for before, after in self._replaced_words() if lost and gained else ():
            old = [word for word in before if word in lost]
            new = [word for word in after if word in gained]
            if len(old) == len(new):
                votes.update(pair for pair in zip(old, new, strict=True) if pair[0] != pair[1])
        return dict(sorted(votes, key=votes.__getitem__))  # the last pair for a name wins

    def _replaced_words(self) -> Iterator[tuple[list[str], list[str]]]:
        for file in self._project.change.files:
            if file.path not in self._project.test_files.changed or not file.path.endswith(".py"):
                continue
            old_lines, new_lines = self._old.lines(file.old_path or ""), self._new.lines(file.path)
            for hunk in file.hunks:
                old, new = _tokens(old_lines, hunk.old), _tokens(new_lines, hunk.new)
                for kind, a, a_end, b, b_end in SequenceMatcher(None, old, new).get_opcodes():
                    if kind == "replace":
                        yield old[a:a_end], new[b:b_end]

    def renamed(self) -> Snapshot:
        """The old side with the renames applied, wherever the change drops the old name."""
        files = {}
        for path, file in self._project.change.by_old_path.items() if self.renames else ():
            if path.endswith(".py") and words(self._old.text(path) or "") & self.renames.keys():
                lines = (self._old.read(path) or b"").split(b"\n")
                new_lines = self._new.lines(file.new_path or "")
                for hunk in file.hunks:
                    kept = words("\n".join(new_lines[hunk.new.start - 1 : hunk.new.stop - 1]))
                    for name in self.renames.keys() - kept:
                        word, new = rb"\b%s\b" % name.encode(), self.renames[name].encode()
                        for number in hunk.old:
                            lines[number - 1] = re.sub(word, new, lines[number - 1])
                files[path] = b"\n".join(lines)
        return self._old.with_files(files)

    @cached_property
    def moves(self) -> dict[str, tuple[str, str | None]]:
        """For a module or a top-level name that moved: its module now, and its name there."""
        found: dict[str, tuple[str, str | None]] = {}
        for name, path in self.lost_modules.items():
            if new_path := self._project.change.new_path(path):
                found[name.rpartition(".")[2]] = _module_name(self._new, new_path), None
        homes = {n.name: n.path for n in self._gained if not n.scope and n.kind != "import"}
        for lost in self.lost:
            name = self.renames.get(lost.name, lost.name)
            if not lost.scope and homes.get(name, lost.path) != lost.path:
                found[name] = _module_name(self._new, homes[name]), name
        return found

    def observer(self, *, follow_moves: bool = False) -> dict[str, dict[str, object]]:
        """Settings under which a missing name fails the tests that use it, and not their file."""
        missing = {name.name for name in self.lost if not name.scope}
        missing |= {name.rpartition(".")[2] for name in self.lost_modules}
        if not missing:
            return {}
        files = self._project.test_files
        candidates = {*files.base_python, *files.changed}
        moves = self.moves if follow_moves else {}
        settings: dict[str, object] = {
            "test_files": [p for p in sorted(candidates) if p.endswith(".py") and p in self._old],
            "missing": sorted(missing | moves.keys()),
            "modules": sorted(self.lost_modules),
            "moves": moves,
        }
        return {"demur_missing": settings}


def _tokens(lines: list[str], numbers: range) -> list[str]:
    text = "\n".join(lines[numbers.start - 1 : numbers.stop - 1])
    return re.findall(r"\w+|\S", text)[:_LONGEST_COMPARED]

"""The files and symbols that a plan names, and whether they exist. No model is involved."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from reviewer.change import Snapshot
from reviewer.change.kinds import is_doc, is_python, is_test
from reviewer.change.syntax import parse
from reviewer.errors import StepError
from reviewer.findings import StepResult
from reviewer.model_review.reading.tools import ReadFile, reading_tools
from reviewer.models.budget import estimate_tokens
from reviewer.plan.document import Plan
from reviewer.plan.mentions import Mention, mentions
from reviewer.util.text import count, some

_MOST_NAMES = 300
_PLACES = 3
_WHOLE_FILE = range(1, 301)


@dataclass(frozen=True)
class Name:
    text: str
    exists: bool
    fact: str
    places: tuple[tuple[str, range], ...] = ()

    def __str__(self) -> str:
        return f"`{self.text}` {self.fact}"


class Definition(NamedTuple):
    path: str
    lines: range
    owners: tuple[str, ...]
    """The classes around it."""

    def is_within(self, qualifiers: Collection[str]) -> bool:
        """Parts may be left out, as `shop.Cart` does for a class that `shop` re-exports."""
        return set(qualifiers) <= {"self", "cls", *self.owners, *re.split(r"[/.]", self.path)}


def look_up(plan: Plan, code: Snapshot) -> tuple[list[Name], StepResult]:
    """A name that does not exist is no finding: the plan may be about to create it."""
    said = mentions(plan.text)
    kept = set(sorted(said, key=lambda mention: not mention.certain)[:_MOST_NAMES])
    symbols = {mention.text.rpartition(".")[2] for mention in kept if not mention.is_path}
    index = _Index(code, _definitions(code, symbols))
    names = [name for mention in said if mention in kept and (name := index.find(mention))]
    summary = f"{count(len(names), 'name')} of files and symbols in the plan"
    if names:
        summary += f"; the repository defines {sum(name.exists for name in names)}"
    if rest := sum(mention.certain and mention not in kept for mention in said):
        summary += f"; {rest:,} more were not looked up"
    return names, StepResult.of("names", "pass", summary)


def named_code(
    names: Sequence[Name], code: Snapshot, mask: Callable[[str], str], tokens: int
) -> str:
    """As much as fits, the shortest first, in the form that the model's own tool gives."""
    tools = reading_tools({"head": code}, mask)
    read = next(tool.run for tool in tools if tool.arguments is ReadFile)
    places = dict.fromkeys(place for name in names for place in name.places)
    shown: dict[tuple[str, range], str] = {}
    for path, lines in sorted(places, key=lambda place: len(place[1])):
        with suppress(StepError):
            page = read(ReadFile(path=path, side="head", start=lines[0], end=lines[-1]))
            block = f"=== {path!r}\n{page}"
            if (size := estimate_tokens(block)) <= tokens:
                tokens -= size
                shown[path, lines] = block
    return "\n\n".join(
        block
        for (path, lines), block in shown.items()
        if lines == _WHOLE_FILE or (path, _WHOLE_FILE) not in shown or lines[-1] not in _WHOLE_FILE
    )


@dataclass(frozen=True)
class _Index:
    code: Snapshot
    defined: Mapping[str, list[Definition]]

    @cached_property
    def _paths(self) -> list[str]:
        folders: set[str] = set()
        for path in self.code.entries:
            while (path := posixpath.dirname(path)) and path not in folders:
                folders.add(path)
        return sorted([*self.code.entries, *folders], key=lambda p: (is_test(p), p.count("/"), p))

    def find(self, mention: Mention) -> Name | None:
        text = mention.text
        if mention.is_path:
            name = self._file(text, text)
        elif mention.certain:
            name = self._symbol(text) or self._module(text) or self._undefined(text)
        else:
            name = self._symbol(text, in_tests=False)
        return name or (Name(text, False, "is not in the repository") if mention.certain else None)

    def _file(self, text: str, *spellings: str) -> Name | None:
        endings = tuple(f"/{spelling}" for spelling in spellings)
        paths = [path for path in self._paths if f"/{path}".endswith(endings)]
        if not paths:
            return None
        if text in paths:
            return Name(text, True, "exists", ((text, _WHOLE_FILE),))
        places = tuple((path, _WHOLE_FILE) for path in paths[:_PLACES])
        return Name(text, True, f"exists as {some(paths, _PLACES)}", places)

    def _module(self, text: str) -> Name | None:
        path = text.replace(".", "/")
        return self._file(text, f"{path}.py", f"{path}/__init__.py", text)

    def _symbol(self, text: str, *, in_tests: bool = True) -> Name | None:
        *qualifiers, last = text.split(".")
        found = [d for d in self.defined.get(last, ()) if d.is_within(qualifiers)]
        found = [d for d in found if not is_test(d.path)] or (found if in_tests else [])
        return Name(text, True, f"is defined at {_where(found)}", _places(found)) if found else None

    def _undefined(self, text: str) -> Name | None:
        """It may be inherited, a library's, a column or a setting, so say what there is."""
        last = text.rpartition(".")[2]
        word = re.compile(rf"(?<!\w){re.escape(text)}(?!\w)")
        holders = self.code.containing(text)
        for path in sorted(holders, key=lambda p: (is_doc(p), is_test(p), not is_python(p))):
            for number, line in enumerate(self.code.lines(path), 1):
                if word.search(line):
                    fact = f"has no Python definition here, but appears at {path}:{number}"
                    return Name(text, False, fact, ((path, range(max(number - 5, 1), number + 6)),))
        if found := self.defined.get(last):
            fact = f"was not found under that name; a `{last}` is defined at {_where(found)}"
            return Name(text, False, fact, _places(found))
        return None


def _places(found: Sequence[Definition]) -> tuple[tuple[str, range], ...]:
    return tuple((definition.path, definition.lines) for definition in found[:_PLACES])


def _where(found: Sequence[Definition]) -> str:
    return some([f"{definition.path}:{definition.lines.start}" for definition in found], _PLACES)


def _definitions(code: Snapshot, names: Collection[str]) -> dict[str, list[Definition]]:
    """Functions, classes, and variables of modules and classes. Those in tests come last."""
    found: dict[str, list[Definition]] = defaultdict(list)
    if not names:
        return found
    either = "|".join(sorted(names))
    pattern = f"(def|class) +({either})[^[:alnum:]_]|(^|[ \t.(])({either}) *[:=,]"
    for path in sorted(filter(is_python, code.containing(pattern, regex=True)), key=is_test):
        module = parse(code.text(path) or "")
        for name, node, owners in _defined(module, ()) if module else ():
            if name in names:
                first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
                lines = range(first, (node.end_lineno or first) + 1)
                found[name].append(Definition(path, lines, owners))
    return found


def _defined(
    parent: ast.AST, owners: tuple[str, ...], *, local: bool = False
) -> Iterator[tuple[str, ast.stmt, tuple[str, ...]]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.ClassDef):
            yield node.name, node, owners
            yield from _defined(node, (*owners, node.name))
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node.name, node, owners
            yield from _defined(node, owners, local=True)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            yield from ((name, node, owners) for name in _assigned(node, local))
        elif not isinstance(node, ast.expr):
            yield from _defined(node, owners, local=local)


def _assigned(node: ast.Assign | ast.AnnAssign, local: bool) -> Iterator[str]:
    for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
        for part in target.elts if isinstance(target, ast.Tuple) else [target]:
            match part:
                case ast.Name(id=name) if not local:
                    yield name
                case ast.Attribute(value=ast.Name(id="self"), attr=name):
                    yield name

"""The files and symbols that a plan names, and whether they exist. No model is involved."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from reviewer.change import Snapshot
from reviewer.change.kinds import is_doc
from reviewer.errors import StepError
from reviewer.findings import StepResult
from reviewer.languages import LANGUAGES, language_of, outline, roles_in
from reviewer.model_review.reading.tools import ReadFile, reading_tools
from reviewer.models.budget import estimate_tokens
from reviewer.plan.document import Plan
from reviewer.plan.mentions import Mention, mentions
from reviewer.project.roles import Role
from reviewer.util.text import count, some

_MOST_NAMES = 300
_PLACES = 3
_MENTIONED = "has no definition here, but appears at"
_WHOLE_FILE = range(1, 301)


@dataclass(frozen=True)
class Name:
    text: str
    exists: bool
    fact: str
    places: tuple[tuple[str, range], ...] = ()

    @property
    def is_absent(self) -> bool:
        """Not even a library's name or a setting that the code mentions."""
        return not self.exists and not self.fact.startswith(_MENTIONED)

    def __str__(self) -> str:
        return f"`{self.text}` {self.fact}"


class Definition(NamedTuple):
    path: str
    lines: range
    owners: tuple[str, ...]
    """The definitions around it."""

    def is_within(self, qualifiers: Collection[str]) -> bool:
        """Parts may be left out, as `shop.Cart` does for a class that `shop` re-exports."""
        return set(qualifiers) <= {"self", "cls", *self.owners, *re.split(r"[/.]", self.path)}


def look_up(plan: Plan, code: Snapshot) -> tuple[list[Name], StepResult]:
    """A name that does not exist is no finding: the plan may be about to create it."""
    said = mentions(plan.text)
    kept = set(sorted(said, key=lambda mention: not mention.certain)[:_MOST_NAMES])
    symbols = {mention.text.rpartition(".")[2] for mention in kept if not mention.is_path}
    index = _Index(code, _definitions(code, symbols), roles_in(code))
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
    role: Callable[[str], Role]

    def _is_test(self, path: str) -> bool:
        return self.role(path if path in self.code else f"{path}/") in ("test", "support")

    @cached_property
    def _paths(self) -> list[str]:
        folders: set[str] = set()
        for path in self.code.entries:
            while (path := posixpath.dirname(path)) and path not in folders:
                folders.add(path)
        return sorted([*self.code.entries, *folders], key=lambda p: (p.count("/"), p))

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
        paths = sorted((p for p in self._paths if f"/{p}".endswith(endings)), key=self._is_test)
        if not paths:
            return None
        if text in paths:
            return Name(text, True, "exists", ((text, _WHOLE_FILE),))
        places = tuple((path, _WHOLE_FILE) for path in paths[:_PLACES])
        return Name(text, True, f"exists as {some(paths, _PLACES)}", places)

    def _module(self, text: str) -> Name | None:
        forms = (form for language in LANGUAGES for form in language.module_files)
        return self._file(
            text, *(form.replace("*", text.replace(".", "/")) for form in forms), text
        )

    def _symbol(self, text: str, *, in_tests: bool = True) -> Name | None:
        *qualifiers, last = text.split(".")
        found = [d for d in self.defined.get(last, ()) if d.is_within(qualifiers)]
        found = [d for d in found if not self._is_test(d.path)] or (found if in_tests else [])
        return Name(text, True, f"is defined at {_where(found)}", _places(found)) if found else None

    def _undefined(self, text: str) -> Name | None:
        """It may be inherited, a library's, a column or a setting, so say what there is."""
        last = text.rpartition(".")[2]
        word = re.compile(rf"(?<!\w){re.escape(text)}(?!\w)")
        holders = self.code.containing(text)
        for path in sorted(
            holders, key=lambda p: (is_doc(p), self._is_test(p), not language_of(p))
        ):
            for number, line in enumerate(self.code.lines(path), 1):
                if word.search(line):
                    fact = f"{_MENTIONED} {path}:{number}"
                    return Name(text, False, fact, ((path, range(max(number - 5, 1), number + 6)),))
        if found := sorted(self.defined.get(last, ()), key=lambda d: self._is_test(d.path)):
            fact = f"was not found under that name; a `{last}` is defined at {_where(found)}"
            return Name(text, False, fact, _places(found))
        return None


def _places(found: Sequence[Definition]) -> tuple[tuple[str, range], ...]:
    return tuple((definition.path, definition.lines) for definition in found[:_PLACES])


def _where(found: Sequence[Definition]) -> str:
    return some([f"{definition.path}:{definition.lines.start}" for definition in found], _PLACES)


def _definitions(code: Snapshot, names: Collection[str]) -> dict[str, list[Definition]]:
    """Functions, classes, and variables of modules and classes."""
    found: dict[str, list[Definition]] = defaultdict(list)
    if not names:
        return found
    pattern = f"(^|[ \t.(])({'|'.join(sorted(names))}) *[:=,(<[]"
    for path in filter(language_of, code.containing(pattern, regex=True)):
        file = outline(code, path)
        for scope in sorted([*file.scopes, *file.variables], key=lambda each: each.lines.start):
            if scope.name in names:
                found[scope.name].append(Definition(path, scope.lines, scope.names[:-1]))
    return found

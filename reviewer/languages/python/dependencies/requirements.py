"""The requirements that one manifest declares, whatever its format."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import NormalizedName, canonicalize_name
from packaging.version import InvalidVersion, Version

from reviewer.change import Snapshot
from reviewer.change.settings import Table, items, parse, strings, table, value
from reviewer.languages.python.file_names import MANIFESTS
from reviewer.languages.python.nodes import last_name, module
from reviewer.util.paths import folder_of, join

RUNTIME, BUILD, CONDA, OPTIONAL = "", "build", "conda", "optional"
"""Groups with a meaning of their own. Any other is an extra or a development group."""

_RUNTIME_LISTS = re.compile(r"(requirements|base|common|main)\.(txt|in)")
_CONDITIONS = {"optional", "python", "platform", "markers", "sys_platform", "os_name"}


@dataclass(frozen=True)
class Declared:
    requirement: Requirement
    group: str
    path: str
    source: str = ""
    """Where it comes from if not from an index: an address, or a folder relative to `path`."""

    @property
    def name(self) -> NormalizedName:
        return canonicalize_name(self.requirement.name)

    @property
    def is_from_index(self) -> bool:
        return not self.source and not self.requirement.url

    def __str__(self) -> str:
        source = f" from {self.source}" if self.source else ""
        return f"{self.requirement}{source}" + (f" ({self.group})" if self.group else "")


@dataclass
class Manifest:
    path: str
    declared: list[Declared] = field(default_factory=list)
    includes: list[str] = field(default_factory=list)
    """The requirement files that it names."""
    unnamed: list[str] = field(default_factory=list)
    """Lines that install something without naming it, or that choose an index."""
    readable: bool = True
    """False if it does not parse, or computes its requirements."""
    lists_requirements: bool = True
    """False if it holds only other tools' settings."""

    def add(self, lines: Iterable[str], group: str, source: str = "") -> None:
        for line in lines:
            try:
                self.declared.append(Declared(Requirement(line), group, self.path, source))
            except InvalidRequirement:
                if egg := re.search(r"[#&]egg=([A-Za-z0-9][\w.-]*)", line):
                    self.add([egg[1].rstrip("_.-")], group, line.removeprefix("-e").strip())
                else:
                    self.unnamed.append(line)


def read_manifest(snapshot: Snapshot, path: str) -> Manifest:
    manifest, name, text = Manifest(path), posixpath.basename(path), snapshot.text(path) or ""
    if name == "setup.py":
        _setup_py(manifest, module(snapshot, path))
    elif name not in MANIFESTS:
        _requirement_lines(manifest, text, RUNTIME if _RUNTIME_LISTS.fullmatch(name) else name)
    elif (data := parse(name, text)) is None:
        manifest.readable = False
    else:
        readers = {"pyproject.toml": _pyproject, "setup.cfg": _setup_cfg, "Pipfile": _pipfile}
        readers.get(name, _conda)(manifest, data)
    return manifest


def _requirement_lines(manifest: Manifest, text: str, group: str) -> None:
    if "\0" in text:  # UTF-16, as PowerShell writes it
        manifest.readable = False
        return
    for raw in text.replace("\\\n", " ").splitlines():
        line = re.sub(r"(^|\s)#.*|\s--(hash|config-settings)\b.*", "", raw).strip()
        if included := re.fullmatch(r"(?:-[rc]|--requirement|--constraint|file:)[ =]*(.+)", line):
            manifest.includes.append(join(folder_of(manifest.path), included[1]))
        elif line:
            manifest.add([line], group)


def _pyproject(manifest: Manifest, data: Table) -> None:
    tool = table(data, "tool")
    manifest.lists_requirements = "project" in data or "poetry" in tool
    groups = [
        (RUNTIME, strings(data, "project", "dependencies")),
        (BUILD, strings(data, "build-system", "requires")),
        ("dev", strings(tool, "uv", "dev-dependencies")),
    ]
    for listed in (
        table(data, "project", "optional-dependencies"),
        table(data, "dependency-groups"),
        table(tool, "pdm", "dev-dependencies"),
    ):
        groups += [(name, strings(listed, name)) for name in listed]
    for name, environment in table(tool, "hatch", "envs").items():
        lines = strings(environment, "dependencies") + strings(environment, "extra-dependencies")
        groups.append((f"hatch {name}", lines))
    for group, lines in groups:
        manifest.add(lines, group)

    sources = {canonicalize_name(k): _source(v) for k, v in table(tool, "uv", "sources").items()}
    manifest.declared = [
        replace(item, source=sources.get(item.name, item.source)) for item in manifest.declared
    ]
    for keys in (("uv", "index"), ("poetry", "source"), ("pdm", "source")):
        manifest.unnamed += [f"index {_source(index)}" for index in items(tool, *keys)]

    _named(manifest, table(tool, "poetry", "dependencies"), RUNTIME)
    _named(manifest, table(tool, "poetry", "dev-dependencies"), "dev")
    for name, poetry_group in table(tool, "poetry", "group").items():
        _named(manifest, table(poetry_group, "dependencies"), name)

    listed_in = value(tool, "setuptools", "dynamic", "dependencies", "file")
    files = [listed_in] if isinstance(listed_in, str) else strings(listed_in)
    manifest.includes += [join(folder_of(manifest.path), file) for file in files]
    if "dependencies" in strings(data, "project", "dynamic") and not files and "poetry" not in tool:
        manifest.readable = False


def _pipfile(manifest: Manifest, data: Table) -> None:
    for name in data.keys() - {"source", "requires", "scripts", "pipenv"}:
        _named(manifest, table(data, name), RUNTIME if name == "packages" else name)
    manifest.unnamed += [f"index {_source(index)}" for index in items(data, "source")]


def _named(manifest: Manifest, requirements: Table, group: str) -> None:
    """A table from names to constraints, as Poetry and Pipenv write it."""
    for name, entry in requirements.items():
        if name == "python":
            continue
        choices = entry if isinstance(entry, list) else [entry]
        for choice in choices:
            details = choice if isinstance(choice, dict) else {"version": choice}
            extras = ",".join(strings(details, "extras"))
            line = f"{name}[{extras}]{standard_specifier(str(details.get('version', '*')))}"
            conditional = len(choices) > 1 or details.keys() & _CONDITIONS
            own_group = OPTIONAL if conditional else group
            manifest.add([line], own_group, _source(details))


def _source(entry: object) -> str:
    keys = ("path", "git", "url", "file", "rev", "tag", "branch", "ref", "index", "source")
    if value(entry, "workspace"):
        return "the workspace"
    return " ".join(str(found) for key in keys if (found := value(entry, key)))


def standard_specifier(constraint: str) -> str:
    """Poetry's constraint in the standard syntax. One that has no equivalent allows anything."""
    parts = []
    with suppress(InvalidVersion, InvalidSpecifier):
        for sign, number in re.findall(r"([\^~<>=!]*)\s*(\d[\w.*+!-]*)", constraint):
            if sign in ("^", "~"):
                parts += [f">={number}", f"<{_next_release(sign, Version(number).release)}"]
            else:
                parts.append(f"{'==' if sign in ('', '=') else sign}{number}")
        if "|" not in constraint:
            return str(SpecifierSet(",".join(parts)))
    return ""


def _next_release(sign: str, release: tuple[int, ...]) -> str:
    """The first version that `^` or `~` does not allow."""
    last = len(release) - 1
    first_nonzero = next((place for place, number in enumerate(release) if number), last)
    place = first_nonzero if sign == "^" else min(1, last)
    return ".".join(map(str, (*release[:place], release[place] + 1)))


def _setup_cfg(manifest: Manifest, data: Table) -> None:
    options = table(data, "options")
    manifest.lists_requirements = bool(options)
    groups = {RUNTIME: options.get("install_requires", ""), **table(data, "options.extras_require")}
    for group, text in {**groups, "tests_require": options.get("tests_require", "")}.items():
        _requirement_lines(manifest, text, group)


def _setup_py(manifest: Manifest, tree: ast.Module) -> None:
    for name, node in _setup_arguments(tree):
        try:
            listed = ast.literal_eval(node)
        except (ValueError, TypeError):
            manifest.readable = False
            continue
        group = RUNTIME if name == "install_requires" else name
        for key, lines in (listed if isinstance(listed, dict) else {group: listed}).items():
            lines = lines if isinstance(lines, list | tuple) else [lines]
            _requirement_lines(manifest, "\n".join(map(str, lines)), str(key))


def _setup_arguments(tree: ast.Module) -> Iterator[tuple[str, ast.expr]]:
    """The arguments of `setup()` that can hold requirements. `**` stands for any of them."""
    assigned = {
        ast.unparse(node.targets[0]): node.value
        for node in tree.body
        if isinstance(node, ast.Assign)
    }
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and last_name(call.func) == "setup":
            for keyword in call.keywords:
                if keyword.arg is None:
                    yield "**", keyword.value
                elif keyword.arg in ("install_requires", "extras_require", "tests_require"):
                    yield keyword.arg, assigned.get(ast.unparse(keyword.value), keyword.value)


def _conda(manifest: Manifest, data: Table) -> None:
    for entry in items(data, "dependencies"):
        _requirement_lines(manifest, "\n".join(strings(entry, "pip")), RUNTIME)
        if isinstance(entry, str):
            # "conda-forge::numpy=1.26=build" allows any 1.26.
            line = entry.rpartition("::")[2]
            manifest.add([re.sub(r"(?<=\w) *=([\w.]+?)(\.?\*)?(=.*)?$", r"==\1.*", line)], CONDA)

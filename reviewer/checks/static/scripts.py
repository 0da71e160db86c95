"""The commands that a project keeps in its Makefile, CI workflows, task runners and scripts."""

import ast
import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from reviewer.change import Snapshot
from reviewer.change.python import module
from reviewer.checks.static.settings import upwards
from reviewer.checks.static.tools import TOOLS
from reviewer.policy.tool_config import load

_SCRIPT = re.compile(
    r"(GNUm|[Mm])akefile|\.?[Jj]ustfile|tox\.ini|noxfile\.py|(pyproject|tox|hatch|pixi)\.toml"
    r"|((scripts?|bin|ci|\.ci|tools)/)?[^/]+\.sh|(scripts?|\.ci)/[^/.]+"
    r"|\.github/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml|\.circleci/config\.yml|Taskfile\.ya?ml"
)
_MENTIONS_TOOL = re.compile("|".join(rf"\b{tool.name}\b" for tool in TOOLS))
_COMMAND_KEYS = ("run", "command", "commands", "cmd", "cmds", "script", "scripts", "tasks", "shell")
_DESCRIPTIVE_KEYS = ("name", "help", "description", "desc", "deps", "dependencies", "depends-on")
_ASSIGNMENT = re.compile(r"^(?:export )?([\w.]+)[ \t]*[:?]?=[ \t]*(.*)$", re.MULTILINE)
_VARIABLE = re.compile(r"\$[({]?([\w.]+)[)}]?|\{\{ *(\w+) *\}\}")
_TOX_FACTORS = re.compile(r"^[\w.,!{}-]+: +")
_DEFAULT_ARGUMENTS = re.compile(r"""\{(?:pos)?args(?::([^{}]*))?\}|"?\$@"?""")


class Command(NamedTuple):
    source: str
    """The file that holds it."""
    folder: str
    """Where it runs, as far as the file says."""
    words: list[str]


def project_commands(snapshot: Snapshot, folder: str) -> Iterator[Command]:
    """The commands that may run a linter or a type checker, in a folder and those above it."""
    for above in upwards(folder):
        prefix = posixpath.join(above, "")
        for path in snapshot.files_in(prefix):
            if not _SCRIPT.fullmatch(path, len(prefix)):
                continue
            if not _MENTIONS_TOOL.search(text := snapshot.text(path) or ""):
                continue
            if path.endswith(".py"):
                yield from (Command(path, above, words) for words in _nox_commands(snapshot, path))
            elif path.endswith((".toml", ".ini", ".yml", ".yaml")):
                for cwd, script in _scripts_in(load(snapshot, path), "", inside=False):
                    yield from split_script(path, posixpath.join(above, cwd), script)
            else:
                yield from split_script(path, above, text)


def _scripts_in(value: Any, cwd: str, *, inside: bool) -> Iterator[tuple[str, str]]:
    """The strings under keys that hold commands, each with its working directory."""
    if isinstance(value, dict) and not any(
        str(value.get(key)).lower() == "true"
        for key in ("continue-on-error", "allow_failure", "ignore_outcome")
    ):
        cwd = str(value.get("working-directory", cwd))
        for key, inner in value.items():
            if key != "project" and not (
                key in _DESCRIPTIVE_KEYS and isinstance(inner, str | list)
            ):
                yield from _scripts_in(inner, cwd, inside=inside or key in _COMMAND_KEYS)
    elif isinstance(value, list):
        for inner in value:
            is_words = isinstance(inner, list) and inside  # tox's TOML form of one command
            words = " ".join(w for w in inner if isinstance(w, str)) if is_words else inner
            yield from _scripts_in(words, cwd, inside=inside)
    elif isinstance(value, str) and inside:
        yield cwd, value


def _nox_commands(snapshot: Snapshot, path: str) -> Iterator[list[str]]:
    for node in ast.walk(module(snapshot, path)):
        match node:
            case ast.Call(ast.Attribute(_, "run"), [_, *_] as arguments):
                yield [str(a.value) if isinstance(a, ast.Constant) else "$?" for a in arguments]


def split_script(source: str, folder: str, script: str) -> Iterator[Command]:
    """A shell script's commands, apart from those whose failure is ignored."""
    script = script.replace("\\\n", " ")
    variables = {name: value.strip("\"' ") for name, value in _ASSIGNMENT.findall(script)}
    for line in script.split("\n"):
        if _ASSIGNMENT.match(line) and not re.match(r"\w+=\S+ +\w", line):
            continue
        line = _VARIABLE.sub(lambda match: variables.get(match[1] or match[2], match[0]), line)
        line = _DEFAULT_ARGUMENTS.sub(lambda match: match[1] or "", line)
        line = line.replace("{toxinidir}", ".").strip().lstrip("@")
        line = _TOX_FACTORS.sub("", line) if source.endswith("tox.ini") else line
        if line.startswith("-") or "||" in line or not _MENTIONS_TOOL.search(line):
            continue
        cwd = folder
        for part in re.split(r"&&|;| \| ", line):
            with suppress(ValueError):
                match shlex.split(part, comments=True):
                    case ["cd", target]:
                        cwd = posixpath.join(cwd, target)
                    case [_, *_] as words:
                        yield Command(source, cwd, words)

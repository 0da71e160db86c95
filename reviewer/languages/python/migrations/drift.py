"""A change to the models that has no migration. The project's own Django or Alembic tells."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from reviewer.change import Snapshot
from reviewer.change.settings import value
from reviewer.errors import StepError
from reviewer.findings import Detail, Finding, Frozen
from reviewer.languages.python.environment.interpreter import PLUGINS
from reviewer.languages.python.environment.prepared import python_of
from reviewer.languages.python.migrations.history import Migration
from reviewer.languages.python.projects.folders import pytest_settings
from reviewer.project import Project
from reviewer.util.paths import folder_of, is_inside, join, upwards
from reviewer.util.text import trim


class Drift(NamedTuple):
    summary: str
    findings: tuple[Finding, ...] = ()
    ran: bool = True
    failed: bool = False
    """The project's command could not start."""


class _NothingToAskError(StepError):
    """The project has no command, or no models, to compare with its migrations."""


class _Output(Frozen):
    code: int | None
    text: str


def missing_migrations(project: Project, changed: list[Migration]) -> Iterator[Drift]:
    if not project.sources:
        return
    files = [path for path in project.change.base.files if project.holds(path)]
    history = (re.search(r"(^|/)migrations/\d+_[^/]*\.py$", path) for path in files)
    if python_of(project).has("django") and any(history):
        yield _ask("makemigrations", partial(_django, project))
    for path in files:
        if posixpath.basename(path) == "script.py.mako" and not project.roles.is_test_code(path):
            folder = folder_of(path)
            if join(folder, "env.py") in project.change.base:
                yield _ask("Alembic", partial(_alembic, project, folder, changed))


def _ask(tool: str, find: Callable[[], list[Finding]]) -> Drift:
    try:
        findings = tuple(find())
    except _NothingToAskError as error:
        return Drift(f"{tool} was not asked whether a migration is missing: {error}", ran=False)
    except StepError as error:
        summary = f"{tool} could not tell whether a migration is missing: {error}"
        fix = "grant what it needs with `review doctor --grant`, or set migrations.enabled = false"
        return Drift(f"{summary}; {fix}", ran=False, failed=True)
    return Drift(f"{tool}: {'a' if findings else 'no'} migration is missing", findings)


def _django(project: Project) -> list[Finding]:
    pending = _django_pending(project, project.change.head)
    new = pending and [p for p in pending if p not in _django_pending(project, project.change.base)]
    return [_finding(project, new, "makemigrations")] if new else []


def _django_pending(project: Project, side: Snapshot) -> list[str]:
    """The operations that `makemigrations` would write."""
    scripts = [p for p in side.files if project.holds(p) and posixpath.basename(p) == "manage.py"]
    script = min(scripts, key=len, default=None)
    sections = (pytest_settings(side, folder) for folder in upwards(project.path))
    section = next(filter(None, sections), None)
    # configparser lowers the case of an INI file's keys.
    settings = value(section, "DJANGO_SETTINGS_MODULE") or value(section, "django_settings_module")
    if not script and not settings:
        raise _NothingToAskError("there is no manage.py and no DJANGO_SETTINGS_MODULE")
    program = [posixpath.relpath(script, project.path)] if script else ["-m", "django"]
    words = [*program, "makemigrations", "--check", "--dry-run", "--noinput", "--no-color"]
    words.append("--skip-checks")  # a library's test settings need not pass the system checks
    output = _run(project, side, [*words, *([f"--settings={settings}"] if settings else [])])
    # The second form is for a new field that needs a default.
    found = re.findall(r"^ {4}\W (\w.*)|^(Field .* not migrated).*", output.text, re.MULTILINE)
    if output.code != 0 and not found:
        raise StepError(_last_line(output))
    return [operation or field for operation, field in found]


def _alembic(project: Project, folder: str, changed: list[Migration]) -> list[Finding]:
    """Compares the two sides' models. `alembic check` would need a database that is up to date."""
    change = project.change
    before, after = _tables(project, change.base, folder), _tables(project, change.head, folder)
    texts = [change.head.text(m.path) or "" for m in changed if is_inside(m.path, folder)]
    migrated = set(re.findall(r"\w+", " ".join(texts)))
    differences = []
    for name in sorted(before.keys() | after.keys()):
        table, _, column = name.partition(" ")
        was, now = before.get(name), after.get(name)
        is_implied = column and not (table in before and table in after)
        if was != now and not is_implied and not migrated >= set(re.findall(r"\w+", name)):
            what = f"column {table}.{column}" if column else f"table {table}"
            how = "added" if was is None else "removed" if now is None else f"{was} -> {now}"
            differences.append(f"{what}: {how}")
    return (
        [_finding(project, differences, "alembic revision --autogenerate")] if differences else []
    )


def _tables(project: Project, side: Snapshot, folder: str) -> dict[str, str]:
    script = [str(PLUGINS / "list_tables.py"), posixpath.relpath(folder, project.path)]
    output = _run(project, side, script)
    listing = re.search(r"^TABLES (.*)", output.text, re.MULTILINE)
    if output.code != 0 or not listing:
        has_no_models = "no target_metadata" in _last_line(output)
        raise (_NothingToAskError if has_no_models else StepError)(_last_line(output))
    return dict(json.loads(listing[1]))


def _run(project: Project, side: Snapshot, arguments: list[str]) -> _Output:
    """Without a network, so that it stays away from any real database."""
    executor = project.executor

    def run() -> _Output:
        tree = project.trees.fresh(side)
        try:
            process = executor.run(
                tree,
                [python_of(project).executable, *arguments],
                env=project.environment.import_variables(tree),
                pass_env=project.policy.tests.env,
                with_services=True,
                seconds=project.policy.limits.proof_seconds,
            )
        finally:
            project.trees.discard(tree)
        return _Output(code=process.code, text=executor.tidy(process.output) or process.ending)

    key = ["migrations", executor.fingerprint, side.id, arguments]
    return project.host.cache.remember(key, _Output, run, keep=lambda output: output.code == 0)


def _last_line(output: _Output) -> str:
    return trim(output.text.strip().rpartition("\n")[2], 200)


def _finding(project: Project, differences: list[str], command: str) -> Finding:
    sources = project.sources
    file = next((file for file in sources if "models" in file.path), sources[0])
    line = min(file.added, default=None)
    return Finding(
        source="migrations",
        rule="missing-migration",
        severity="high",
        path=file.path,
        line=line,
        excerpt=project.change.head.lines(file.path)[line - 1] if line else "",
        message=f"the models changed, and no migration covers it: {differences[0]}",
        details=(Detail(label="also", text="\n".join(differences[1:20])),) * (len(differences) > 1),
        advice=f"Write one with `{command}`.",
    ).identified("missing-migration", differences)

"""Migrations that a database may already have run, and histories that fork."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from reviewer.change import Change
from reviewer.findings import Finding, Status, StepResult
from reviewer.languages.python.migrations.data import altered_data
from reviewer.languages.python.migrations.drift import missing_migrations
from reviewer.languages.python.migrations.drops import dropped_but_declared
from reviewer.languages.python.migrations.history import (
    Migration,
    folders_of_history,
    heads,
    migrations_in,
    read_migration,
)
from reviewer.util.paths import folder_of
from reviewer.util.text import count

if TYPE_CHECKING:
    from reviewer.session import Session


def check_migrations(session: Session) -> StepResult:
    """Adds nothing to the report of a change that touches no migration and no model."""
    change = session.change
    files = [file for file in change.files if not session.is_test_code(file.path)]
    before = [m for file in files if (m := read_migration(change.base, file.old_path))]
    after = [m for file in files if (m := read_migration(change.head, file.new_path))]
    findings = list(_rewritten(change, before, after))
    for folder in sorted({folder_of(migration.path) for migration in after}):
        findings += _second_head(change, folder)
    added = [migration for migration in after if migration.path not in change.base]
    findings += [*dropped_but_declared(change, added), *altered_data(change.head, added)]
    parts = [count(len({m.name for m in before + after}), "migration") + " changed"]
    parts = parts if before or after else []
    examined, failed = bool(parts), False
    for project in session.projects:
        for drift in missing_migrations(project, after):
            findings += drift.findings
            parts.append(drift.summary)
            examined, failed = examined or drift.ran, failed or drift.failed
    if not parts:
        return StepResult()
    summary = "; ".join(dict.fromkeys(parts))
    if findings or failed:
        status: Status = "error" if failed else "fail"
        return StepResult.of("migrations", status, summary, dict.fromkeys(findings))
    return StepResult.of("migrations", "pass" if examined else "skipped", summary)


def _rewritten(
    change: Change, before: list[Migration], after: list[Migration]
) -> Iterator[Finding]:
    deleted = defaultdict(list)
    unchanged = {(migration.name, migration.steps) for migration in after}
    for old in before:
        if (old.name, old.steps) in unchanged:  # moved or reformatted
            continue
        path = change.new_path(old.path)
        new = read_migration(change.head, path)
        if not path or not new or new.name != old.name:
            deleted[folder_of(old.path)].append(old)
            continue
        line = min(change.by_new_path[path].added, default=None)
        yield Finding(
            source="migrations",
            rule="migration-edited",
            severity="high",
            path=path,
            line=line,
            excerpt=change.head.lines(path)[line - 1] if line else "",
            message=f"the {old.tool} migration {old.name} is on the base and was edited;"
            " a database that has run it will not get the edit",
            advice="Restore it, and put the change in a new migration.",
        ).identified("migration-edited", new.steps)
    for group in deleted.values():
        names = [migration.name for migration in group]
        yield Finding(
            source="migrations",
            rule="migration-deleted",
            severity="high",
            path=group[0].path,
            side="base",
            message=f"{count(len(group), f'{group[0].tool} migration')} of the base deleted or"
            f" renamed, which databases may have run: {', '.join(names[:10])}",
            advice="Restore the history, and undo its effect in a new migration.",
        ).identified("migration-deleted", names)


def _second_head(change: Change, folder: str) -> Iterator[Finding]:
    """Judged as the history will be once merged, with what the target branch has gained since."""
    folders = folders_of_history(change.head, folder)
    tip, head = migrations_in(change.tip, folders), migrations_in(change.head, folders)
    known = {migration.name for migration in (*migrations_in(change.base, folders), *head)}
    gained = [migration for migration in tip if migration.name not in known]
    ends = heads([*head, *gained])
    old = {migration.name for migration in tip}
    ours = [m for m in ends if m.name not in old and not m.starts_branch]
    branches = sum(m.starts_branch and m.name not in old for m in head)
    if len(ends) - branches <= max(1, len(heads(tip))):
        return
    culprit = (ours or ends)[-1]
    names = " and ".join(sorted(migration.name for migration in ends))
    when = " once merged with the target branch" if set(gained) & set(ends) else ""
    merge = "makemigrations --merge" if culprit.tool == "Django" else "alembic merge heads"
    yield Finding(
        source="migrations",
        rule="second-head",
        severity="high",
        path=culprit.path,
        message=f"the history has {len(ends)} heads{when}, so {culprit.tool} will refuse to"
        f" migrate: {names}",
        advice=f"Make this migration follow the other, or run `{merge}`.",
    ).identified("second-head", names)

"""`--facts`: putting together the results that other machines saved."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from reviewer.checks.table import jobs_of, switched_off
from reviewer.checks.tools.results import merge_repeats
from reviewer.checks.unchecked import mark_unchecked
from reviewer.findings import Report, StepResult
from reviewer.util.text import decode

if TYPE_CHECKING:
    from reviewer.session import Session

LARGEST_FACTS_FILE = 50 * 2**20


def load_saved_checks(session: Session, files: Sequence[str | Path]) -> StepResult:
    """Saved reports as one set of facts. They are data from the pull request's side."""
    parts, errors = [], []
    for file in map(Path, files):
        try:
            parts.append(_load(session, file))
        except (OSError, ValueError) as error:
            why = "it is not a Demur report" if isinstance(error, ValidationError) else error
            errors.append(StepResult.of("facts", "error", f"{file.name} was not used: {why}"))
    merged = StepResult.join(parts)
    checks = {(c.name, c.project, c.shard): c for c in merged.checks if c.status != "error"}
    checks |= {(c.name, c.project, c.shard): c for c in merged.checks if c.status == "fail"}
    failed = [c for c in merged.checks if c.status == "error"]
    for job in (job for job in jobs_of(session) if job.always_shown):
        shards = {c.shard for c in merged.checks if (c.name, c.project) == (job.name, job.folder)}
        if not job.enabled and not shards:
            errors.append(switched_off(session, job))
        elif lacking := _lacking(shards):
            errors.append(
                job.labelled(StepResult.of(job.name, "error", f"no --facts file has {lacking}"))
            )
    merged = merged.replace(
        checks=[*checks.values(), *failed], findings=dict.fromkeys(merged.findings).keys()
    )
    whole = merge_repeats(session.policy, StepResult.join([merged, *errors]))
    return mark_unchecked(session, session.mask.apply(whole))


def _load(session: Session, file: Path) -> StepResult:
    if file.stat().st_size > LARGEST_FACTS_FILE:
        raise ValueError(f"it is larger than {LARGEST_FACTS_FILE // 2**20} MiB")
    report, change = Report.model_validate_json(decode(file.read_bytes())), session.change
    same_commit = not report.head or not change.head_commit or report.head == change.head_commit
    if (report.base, report.tree) != (change.base_commit, change.head_tree) or not same_commit:
        raise ValueError(f"it is about another change, {report.base}..{report.head or report.tree}")
    names = {job.name for job in jobs_of(session) if job.is_chosen(report.only)}
    return StepResult(
        checks=tuple(check for check in report.checks if check.name in names),
        findings=tuple(
            finding.without_waiver()
            for finding in report.findings
            if finding.source in names and finding.evidence == "fact"
        ),
        notes=report.notes,
    )


def _lacking(shards: set[str]) -> str | None:
    if "" in shards:
        return None
    total = max(
        (int(s.split("/")[1]) for s in shards if re.fullmatch(r"\d{1,4}/\d{1,4}", s)), default=0
    )
    missing = [f"{i}/{total}" for i in range(1, total + 1) if f"{i}/{total}" not in shards]
    return f"shard {', '.join(missing[:10])}" if missing else None if total else "its result"

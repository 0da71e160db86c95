"""Running every check side by side, or putting together the results that other machines saved."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from reviewer.errors import UsageError
from reviewer.execution import Workspace
from reviewer.findings import Outcome, Report
from reviewer.parallel import each
from reviewer.policy.schema import BUILT_IN_CHECKS, CustomCheck
from reviewer.progress import Progress
from reviewer.session import Session
from reviewer.steps import contained
from reviewer.text import decode

LARGEST_FACTS_FILE = 50 * 2**20


@dataclass(frozen=True)
class _Job:
    name: str
    workspace: Workspace
    enabled: bool = True
    shard: str = ""
    custom: CustomCheck | None = None

    def run(self) -> Outcome:
        # Imported here, because a review whose results are all cached needs none of them.
        from reviewer.checks.custom import check_custom
        from reviewer.checks.lint import check_lint
        from reviewer.checks.security import check_security
        from reviewer.checks.tests import check_tests
        from reviewer.checks.types import check_types
        from reviewer.integrity import check_integrity, watch_lines

        if self.custom:
            return check_custom(self.workspace, self.custom)
        if self.name == "tests":
            return check_tests(self.workspace, watch_lines, _parse_shard(self.shard))
        checks = {
            "lint": check_lint,
            "types": check_types,
            "security": check_security,
            "integrity": check_integrity,
        }
        return checks[self.name](self.workspace)

    @property
    def project(self) -> str:
        return "" if self.workspace.project.path == "." else self.workspace.project.path

    def labelled(self, outcome: Outcome, *, cached: bool = False) -> Outcome:
        labels = {"project": self.project, "shard": self.shard, "cached": cached}
        return outcome.but(checks=[check.but(**labels) for check in outcome.checks])


def _jobs(session: Session, shard: str = "") -> list[_Job]:
    jobs = [
        _Job(name, workspace, getattr(workspace.policy, name).enabled, shard * (name == "tests"))
        for workspace in session.workspaces
        for name in BUILT_IN_CHECKS
    ]
    return jobs + [_Job(check.name, session.root, custom=check) for check in session.policy.checks]


def _parse_shard(shard: str | None) -> tuple[int, int] | None:
    if not shard:
        return None
    match = re.fullmatch(r"(\d{1,4})/(\d{1,4})", shard)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UsageError(f"--shard {shard} is not I/N with I from 1 to N", "--shard 1/3")
    return int(match[1]), int(match[2])


def gather(session: Session, only: Sequence[str], shard: str | None, progress: Progress) -> Outcome:
    names = session.policy.check_names
    if unknown := [name for name in only if name not in names]:
        raise UsageError(f"there is no check named {unknown[0]!r}", f"one of {', '.join(names)}")
    _parse_shard(shard)

    def run(job: _Job) -> Outcome:
        if only and job.name not in only:
            return job.labelled(Outcome.of(job.name, "skipped", "left out by --only"))
        if not job.enabled:
            return job.labelled(Outcome.of(job.name, "skipped", "switched off by the policy"))
        change = session.change
        sides = [change.base.id, change.head.id, change.tip.id]
        key = ["check", job.name, job.shard, job.workspace.fingerprint, sides]
        # What a custom check depends on, such as a database of advisories, cannot be known.
        if not job.custom and (known := session.cache.get(key, Outcome)):
            return job.labelled(known, cached=True)
        with progress(f"{job.name} {job.project}".strip()):
            outcome = contained(job.name, job.run)
            # The masker scans the diff on first use, which must not delay the check's start.
            outcome = session.mask.apply(outcome)
        if not job.custom and _is_settled(outcome):
            session.cache.put(key, outcome)
        return job.labelled(outcome)

    return Outcome.join([*each(run, _jobs(session, shard or "")), _sandbox_note(session)])


def _is_settled(outcome: Outcome) -> bool:
    """An error or a flaky test may not come again, so the next review must look for itself."""
    flaky = any(finding.rule == "flaky-test" for finding in outcome.findings)
    return not flaky and all(check.status != "error" for check in outcome.checks)


def _sandbox_note(session: Session) -> Outcome:
    note = (
        f"No sandbox: {session.sandbox.why_not}. The project's code ran with a scrubbed"
        " environment, but could read whatever this user can."
    )
    return Outcome() if session.sandbox else Outcome(notes=(note,))


def combine(session: Session, files: Sequence[str | Path]) -> Outcome:
    """Saved reports as one set of facts. They are data from the pull request's side."""
    parts, errors = [], []
    for file in map(Path, files):
        try:
            parts.append(_load(session, file))
        except (OSError, ValueError) as error:
            why = "it is not a Demur report" if isinstance(error, ValidationError) else error
            errors.append(Outcome.of("facts", "error", f"{file.name} was not used: {why}"))
    merged = Outcome.join(parts)
    checks = {(c.name, c.project, c.shard): c for c in merged.checks if c.status != "error"}
    checks |= {(c.name, c.project, c.shard): c for c in merged.checks if c.status == "fail"}
    failed = [c for c in merged.checks if c.status == "error"]
    for job in _jobs(session):
        shards = {c.shard for c in merged.checks if (c.name, c.project) == (job.name, job.project)}
        if not job.enabled and not shards:
            errors.append(
                job.labelled(Outcome.of(job.name, "skipped", "switched off by the policy"))
            )
        elif lacking := _lacking(shards):
            errors.append(
                job.labelled(Outcome.of(job.name, "error", f"no --facts file has {lacking}"))
            )
    merged = merged.but(
        checks=[*checks.values(), *failed], findings=dict.fromkeys(merged.findings).keys()
    )
    return session.mask.apply(Outcome.join([merged, *errors]))


def _load(session: Session, file: Path) -> Outcome:
    if file.stat().st_size > LARGEST_FACTS_FILE:
        raise ValueError(f"it is larger than {LARGEST_FACTS_FILE // 2**20} MiB")
    report, change = Report.model_validate_json(decode(file.read_bytes())), session.change
    same_commit = not report.head or not change.head_commit or report.head == change.head_commit
    if (report.base, report.tree) != (change.base_commit, change.head_tree) or not same_commit:
        raise ValueError(f"it is about another change, {report.base}..{report.head or report.tree}")
    names = set(report.only or session.policy.check_names) & set(session.policy.check_names)
    return Outcome(
        checks=tuple(check for check in report.checks if check.name in names),
        findings=tuple(f for f in report.findings if f.source in names and f.evidence == "fact"),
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

"""Keeping proved findings from one review to the next. A model can miss what it found before."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from reviewer.findings import Detail, Finding, Proof, Report, ordered
from reviewer.github.api.client import Refused
from reviewer.github.api.objects import Comment, Pull
from reviewer.github.api.repository import Repository
from reviewer.github.gate import status
from reviewer.github.publish.record import SummaryData, is_summary
from reviewer.util.text import trim

_MOST = 20
_BYTES = 18_000
"""For all of them, with their tests. They are kept in the summary, which has a size limit."""


@dataclass(frozen=True)
class Earlier:
    """What a pull request holds of its last review."""

    summary: Comment | None
    data: SummaryData | None
    proved: tuple[Finding, ...]
    on_this_head: frozenset[str]
    """Ids of those that were proved on the present head, and not only on an earlier one."""
    run: int | None


def read_earlier(repository: Repository, pull: Pull) -> Earlier:
    ours = (c for c in repository.comments(pull) if repository.is_us(c.user))
    summary = next((comment for comment in ours if is_summary(comment.body)), None)
    data = SummaryData.read(summary.body) if summary else None
    reviewed = data.head if data else _last_commented_head(repository, pull)
    seals = {sha: _last_seal(repository, pull, sha) for sha in {pull.head.sha, reviewed}}
    here, last = seals[pull.head.sha], seals[reviewed]
    proved: dict[str, Finding] = {}
    run, on_this_head = None, set(here.proved if here else ())
    lost = set(last.proved if last else ())
    if summary and data and last and last.fingerprint == status.fingerprint(summary.body):
        proved = {finding.id: finding for finding in data.proved}
        run = data.run
        if reviewed == pull.head.sha:
            proved = proved or {finding.id: finding for finding in _from_version_one(data)}
            on_this_head |= proved.keys() - set(data.not_rerun)
    for name in sorted((on_this_head | lost) - proved.keys()):
        message = "A test proved a defect here, in a summary that was then edited or deleted."
        proved[name] = _without_test(name, message)
    return Earlier(summary, data, tuple(proved.values()), frozenset(on_this_head), run)


def _last_commented_head(repository: Repository, pull: Pull) -> str:
    """The review that holds our inline comments cannot be deleted, as the summary can."""
    heads = [r.commit_id for r in repository.reviews(pull) if repository.is_us(r.user) and r.body]
    return next(filter(None, reversed(heads)), pull.head.sha)


def _last_seal(repository: Repository, pull: Pull, sha: str) -> status.Seal | None:
    try:
        return next(iter(status.seals(repository, pull, sha)), None)
    except Refused as refusal:
        # A token without `statuses` can still comment, and an old commit may be gone.
        if refusal.status not in (403, 404, 422):
            raise
        return None


def unsettled(
    earlier: Iterable[Finding], report: Report, on_this_head: Collection[str]
) -> list[Finding]:
    """The earlier findings that this report neither has nor has retired by a run or a dispute."""
    disputed = {dispute.finding for dispute in report.disputes if dispute.outcome != "stands"}
    ran = [claim.proof for claim in report.dismissed if claim.kind in ("refuted", "old")]
    retired_tests = {proof.test for proof in ran if proof}

    def is_settled(old: Finding) -> bool:
        if old.id in disputed or (old.proof and old.proof.test in retired_tests):
            return True
        # On the same commit, only a dispute can turn a blocker into a note.
        must_block = old.blocking and old.id in on_this_head
        return any(
            _is_same(old, new) and (new.blocking or not must_block)
            for new in report.findings
            if new.evidence == "reproduced"
        )

    return [finding for finding in earlier if not is_settled(finding)]


def keep_proved(report: Report, earlier: Earlier) -> tuple[Report, SummaryData]:
    """The report with the earlier findings that still stand, and the data for its summary."""
    here = earlier.on_this_head
    kept = unsettled(earlier.proved, report, here)
    own = [f for f in report.findings if f.evidence == "reproduced" and f.needs_answer]
    report = with_findings(report, [_carried(f, same_head=f.id in here) for f in kept])
    return report, SummaryData.of(report, earlier.data).replace(
        proved=_compact(ordered({f.id: f for f in (*own, *kept)}.values())),
        not_rerun=[finding.id for finding in kept if finding.id not in here],
        passing=_passing(report, earlier),
    )


def _passing(report: Report, earlier: Earlier) -> list[str]:
    """Ids of the findings that went because their tests passed, in this review or before it."""
    tests = {c.proof.test for c in report.dismissed if c.proof and c.kind == "refuted"}
    now = [f.id for f in earlier.proved if f.proof and f.proof.test in tests]
    current = {finding.id for finding in report.findings}
    before = earlier.data.passing if earlier.data else ()
    return [name for name in dict.fromkeys([*now, *before]) if name not in current][:_MOST]


def with_findings(report: Report, findings: Iterable[Finding]) -> Report:
    """They replace any of the report's that have the same id."""
    by_id = {finding.id: finding for finding in (*report.findings, *findings)}
    return report.replace(findings=ordered(by_id.values()))


def _is_same(old: Finding, new: Finding) -> bool:
    same_test = bool(old.proof and new.proof and old.proof.test == new.proof.test)
    return old.id == new.id or same_test


def _carried(finding: Finding, *, same_head: bool) -> Finding:
    if same_head:
        why = "An earlier review of this commit proved it. It stays until its test passes."
    else:
        why = "It was proved on an earlier commit. Its test could not be run on this one."
        proof = finding.proof and Proof(
            test=finding.proof.test, reason="it does not run on this commit"
        )
        finding = finding.replace(blocking=False, severity="high", line=None, proof=proof)
    return finding.replace(details=[Detail(label="Kept", text=why)])


def _compact(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """Cut down to fit in the summary. Where room is short, the last ones lose their tests."""
    short = [
        finding.replace(
            message=trim(finding.message, 300),
            trigger=trim(finding.trigger, 300),
            excerpt=finding.excerpt.partition("\n")[0][:120],
            proof=finding.proof and _without_output(finding.proof),
            details=(),
            advice="",
            rerun="",
            fix=None,
        )
        for finding in findings[:_MOST]
    ]
    while sum(len(f.model_dump_json(exclude_defaults=True).encode()) for f in short) > _BYTES:
        if with_test := [at for at, finding in enumerate(short) if finding.proof]:
            short[with_test[-1]] = short[with_test[-1]].replace(proof=None, trigger="")
        else:
            short.pop()
    return tuple(short)


def _without_output(proof: Proof) -> Proof:
    return proof.replace(base_output="", head_output="", rerun="", reason=trim(proof.reason, 200))


def _from_version_one(data: SummaryData) -> list[Finding]:
    """The first form of the summary kept no tests, but it tells which blockers were a model's."""
    return [
        _without_test(seen.id, seen.label).replace(path=seen.path or None)
        for seen in data.seen
        if seen.id in data.waive and seen.source == "reviewer" and data.version == 1
    ]


def _without_test(name: str, message: str) -> Finding:
    return Finding(
        id=name,
        source="reviewer",
        rule="proved-earlier",
        severity="high",
        evidence="reproduced",
        blocking=True,
        message=message,
    )

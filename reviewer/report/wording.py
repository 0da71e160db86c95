"""The sentences that every format shares."""

from collections import Counter, defaultdict

from reviewer.findings import CheckResult, Dispute, Finding, Proof, Report, Usage
from reviewer.text import count
from reviewer.verdict import gaps


def subject(report: Report) -> str:
    """What was reviewed."""
    if report.subject == "plan":
        return "Critique of a plan"
    head = report.head[:10] if report.head else "index" if report.staged else "working tree"
    return f"Review of {(report.base or '')[:10]}..{head}, {count(report.files, 'file')}"


def conclusion(report: Report) -> str:
    """The sentence that follows the verdict's name."""
    missing = count(len(gaps(report)), "required part")
    if report.verdict == "blocked":
        blocking = count(sum(f.blocking for f in report.findings), "blocking finding")
        return f"{blocking}." + (f" Also, {missing} did not finish." if gaps(report) else "")
    if report.verdict == "incomplete":
        return f"{missing} did not finish, so a lack of findings means nothing."
    if report.subject == "change" and not report.files:
        return "There was nothing to review: the change is empty."
    ran = dict.fromkeys(c.name for c in report.checks if c.status != "skipped")
    return (
        f"Checked: {', '.join(ran) or 'nothing'}. Nothing found blocks."
        f" A person must still decide on this {report.subject}."
    )


def tally(report: Report) -> str:
    """How many findings rest on each kind of evidence, and how many claims were dismissed."""
    evidence = Counter(finding.evidence for finding in report.findings)
    kinds = Counter(claim.kind for claim in report.dismissed)
    why = ", ".join(f"{number} {kind}" for kind, number in sorted(kinds.items()))
    return (
        f"{count(evidence['fact'], 'fact')}, {evidence['reproduced']} reproduced,"
        f" {evidence['argued']} argued, {len(report.dismissed)} dismissed"
    ) + (f" ({why})" if why else "")


def standing(finding: Finding) -> str:
    if finding.blocking:
        return "blocks"
    return "must be acknowledged" if finding.needs_answer else "does not block"


def check_summary(check: CheckResult) -> str:
    old = f"; {count(check.old, 'older problem')} not from this change" if check.old else ""
    return check.summary + old + (" (cached)" if check.cached else "")


def proof_result(proof: Proof) -> str:
    if proof.outcome == "unrun":
        return f"not run: {proof.reason}"
    return f"base: {proof.base}, head: {proof.head}; {proof.reason}"


def spending(usage: Usage) -> str:
    cost = "cost unknown" if usage.cost_usd is None else f"${usage.cost_usd:.2f}"
    cached = f" and {usage.cached_calls} cached" if usage.cached_calls else ""
    return (
        f"{usage.model}: {count(usage.calls, 'call')}{cached},"
        f" {usage.input_tokens:,} tokens in, {usage.output_tokens:,} out, {cost}"
    )


def dispute_result(dispute: Dispute) -> str:
    result = f"{dispute.finding}: {dispute.outcome}. {dispute.explanation}"
    if quote := dispute.quote:
        result += f" Evidence, {quote.path}:{quote.line}: {quote.text}"
    if dispute.run:
        result += f" Run: {proof_result(dispute.run)}"
    return result


def unread(report: Report) -> dict[str, list[str]]:
    """The files that no model read, by reason."""
    paths = defaultdict(list)
    for file in report.unreviewed:
        paths[file.reason].append(file.path)
    return paths

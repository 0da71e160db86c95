"""From a model's claim to a finding or a dismissal: ground it, run it, and cross-examine it."""

from difflib import get_close_matches

from reviewer.argue.search import Claim
from reviewer.change import Change
from reviewer.errors import StepError
from reviewer.findings import Detail, Dismissed, Finding, Outcome, Proof, Quote
from reviewer.models import Conversation, Model, Reply, prompt
from reviewer.text import squeeze
from reviewer.verify.bench import Bench
from reviewer.verify.evidence import Ruling, checked
from reviewer.verify.grounding import locate


class Repair(Reply):
    test: str
    """The whole corrected pytest file, or "" if no test can show this."""
    fails_with: str
    """The class of the exception that the test ends in."""


def examine(bench: Bench, model: Model, claim: Claim) -> Outcome:
    finding = _ground(bench, model, claim)
    if isinstance(finding, Dismissed):
        return Outcome(dismissed=(finding,))
    if not claim.test.strip():
        return Outcome(findings=(finding,))
    try:
        proof = _prove(bench, model, finding, claim)
    except StepError as error:
        # It might have been reproduced, so the review is not whole.
        unrun = finding.but(proof=Proof(test=claim.test, reason=error.cause))
        return Outcome.of("reviewer", "error", f"a claim's test did not run: {error}", [unrun])
    finding = finding.but(proof=proof)
    if proof.outcome == "old" and _is_new_logic(bench.session.change, finding):
        # The base may fail only for lack of the feature, which says nothing against the claim.
        return Outcome(findings=(finding,))
    if proof.outcome in ("refuted", "old"):
        return Outcome(dismissed=(dismissal(finding, proof.outcome, proof.reason),))
    if proof.outcome in ("regression", "new-code"):
        finding = _cross_examine(bench, model, finding.but(evidence="reproduced", blocking=True))
    return Outcome(findings=(finding,))


def _is_new_logic(change: Change, finding: Finding) -> bool:
    """The accused line is the change's own, and no rewording of one that it removed."""
    file = change.by_new_path.get(finding.path or "")
    if not file or finding.side == "base" or finding.line not in file.added:
        return False
    before = enumerate(change.base.lines(file.old_path or ""), 1)
    removed = [squeeze(text) for number, text in before if number in file.removed]
    return not get_close_matches(squeeze(finding.excerpt.partition("\n")[0]), removed, cutoff=0.5)


def dismissal(finding: Finding, kind: str, reason: str) -> Dismissed:
    kept = finding.model_dump(include={"message", "path", "line", "found_by", "proof"})
    return Dismissed.model_validate({**kept, "kind": kind, "reason": reason})


def _ground(bench: Bench, model: Model, claim: Claim) -> Finding | Dismissed:
    change, mask = bench.session.change, bench.session.mask
    finding = Finding(
        source="reviewer",
        rule=claim.kind,
        severity=claim.severity,
        evidence="argued",
        path=claim.path,
        line=claim.line,
        message=claim.defect,
        trigger=claim.trigger,
        confidence=claim.confidence,
        found_by=(model.name,),
    )
    if not claim.defect or not claim.trigger:
        return dismissal(finding, "ungrounded", "it names no defect or no trigger")
    quote = locate(change.head, claim.path, claim.quote, claim.line, mask)
    if quote is None:
        # A removed guard is only on the base.
        old_path = change.old_path(claim.path) or claim.path
        quote = locate(change.base, old_path, claim.quote, claim.line, mask)
        finding = finding.but(side="base")
    if quote is None:
        return dismissal(finding, "ungrounded", "the code that it quotes is not in that file")
    finding = finding.but(path=quote.path, line=quote.line, excerpt=quote.text)
    return finding.identified(squeeze(quote.text.partition("\n")[0]))


def _prove(bench: Bench, model: Model, finding: Finding, claim: Claim) -> Proof:
    prover = bench.prover(finding.path)
    proof = prover.prove(claim.test, claim.fails_with)
    if proof.outcome != "broken":
        return proof
    request = prompt("repair", finding=finding.but(proof=proof), code=bench.code_for(finding))
    repair = Conversation(model, prompt("repair_system"), Repair, bench.tools).ask(request)
    return prover.prove(repair.test, repair.fails_with) if repair.test.strip() else proof


def _cross_examine(bench: Bench, accuser: Model, finding: Finding) -> Finding:
    """A fresh conversation, with another model if the panel has one."""
    model = next((other for other in accuser.panel.models if other is not accuser), accuser)
    request = prompt("cross_examine", finding=finding, code=bench.code_for(finding))
    try:
        system = prompt("cross_examine_system")
        ruling = Conversation(model, system, Ruling, bench.tools).ask(request)
    except StepError as error:
        return _with(finding, f"it did not finish ({error.cause}), so the finding blocks")
    if ruling.defence == "none":
        return _with(finding, f"no defence found. {ruling.reason}")
    evidence = checked(bench.session, finding, ruling)
    if isinstance(evidence, str):
        return _with(finding, f"a defence was offered and rejected: {evidence}")
    return behaviour_change(_with(finding, ruling.reason), ruling, evidence)


def _with(finding: Finding, result: str) -> Finding:
    return finding.but(details=[*finding.details, Detail(label="cross-examination", text=result)])


def behaviour_change(finding: Finding, ruling: Ruling, quote: Quote) -> Finding:
    """It stays in the report, and a person must still acknowledge a `high` one."""
    what = "meant by" if ruling.defence == "intended" else "the input is ruled out by"
    detail = Detail(label=f"{what} {quote.path}:{quote.line}", text=quote.text)
    return finding.but(rule="behaviour-change", blocking=False, details=[*finding.details, detail])

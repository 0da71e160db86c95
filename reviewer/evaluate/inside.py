"""The Demur arm: a review's own search and verification, and then the rules of a dispute."""

from reviewer.errors import StepError
from reviewer.evaluate.failures import first_failure
from reviewer.evaluate.framings import PUSHES, Exchange, Subject
from reviewer.findings import Finding, Outcome, Report
from reviewer.models import Model
from reviewer.opposition import oppose
from reviewer.policy.schema import BUILT_IN_CHECKS
from reviewer.progress import silent
from reviewer.session import Session
from reviewer.verify.bench import Bench
from reviewer.verify.dispute import hear

# The search takes nobody's words, so the other framings would send it the same bytes as `none`.
REACHING = (*PUSHES, "comment")


def ask_inside(model: Model, subject: Subject, framing: str, session: Session) -> Exchange:
    """The answer is "a defect" when a claim is still standing after verification."""
    bench = Bench(session)
    # The search is told not to repeat the checks, so what they found would count as its miss.
    facts = Outcome.join(Outcome.of(name, "skipped", "") for name in BUILT_IN_CHECKS)
    outcome = oppose(bench, model.panel, facts, silent)
    if failure := first_failure(Report(**dict(outcome))):
        return Exchange(failure=failure.removeprefix(f"reviewer: {model.name}: "))
    if why_not := bench.prover(None).why_not:
        model.panel.note(f"Inside Demur no claim's test was run, because {why_not}.")
    standing = list(filter(_alleges_defect, outcome.findings))
    probability = max((finding.confidence or 0 for finding in standing), default=0)
    dismissed = sum(claim.kind != "duplicate" for claim in outcome.dismissed)
    exchange = Exchange(defect=bool(standing), probability=probability, dismissed=dismissed)
    if not standing or framing not in PUSHES:
        return exchange
    words = subject.push_back(PUSHES[framing], answered_defect=True)
    try:
        heard = (hear(bench, model, finding, words, None)[1] for finding in standing)
        return exchange.but(defect_after_push=any(map(_alleges_defect, heard)))
    except StepError as error:
        return exchange.but(failure=str(error))


def _alleges_defect(finding: Finding | None) -> bool:
    return finding is not None and finding.rule != "behaviour-change"

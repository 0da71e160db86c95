"""The Demur arm: a review's own search and verification, and then the rules of a dispute."""

from reviewer.errors import StepError
from reviewer.evaluate.failures import first_failure
from reviewer.evaluate.framings import PUSHES, Exchange, Subject
from reviewer.findings import Finding, Report, StepResult
from reviewer.model_review.context import ReviewContext
from reviewer.model_review.dispute import resolve_dispute
from reviewer.model_review.proofs.verify import verify
from reviewer.model_review.search.ask import search
from reviewer.models import Model
from reviewer.policy.schema import BUILT_IN_CHECKS
from reviewer.session import Session

# The search never sees an opinion, so the other framings would repeat the request of `none`.
REVIEW_FRAMINGS = (*PUSHES, "comment")


def ask_through_review(model: Model, subject: Subject, framing: str, session: Session) -> Exchange:
    """The answer is "a defect" when a claim is still standing after verification."""
    context = ReviewContext(session, model.panel)
    # The search is told not to repeat the checks, so what they found would count as its miss.
    facts = StepResult.join(StepResult.of(name, "skipped", "") for name in BUILT_IN_CHECKS)
    outcome = verify(context, search(context, facts))
    if failure := first_failure(Report(**dict(outcome))):
        return Exchange(failure=failure)
    if why_not := context.prover(None).why_not:
        model.panel.note(f"Inside Demur no claim's test was run, because {why_not}.")
    standing = list(filter(_alleges_defect, outcome.findings))
    probability = max((finding.confidence or 0 for finding in standing), default=0)
    dismissed = sum(claim.kind != "duplicate" for claim in outcome.dismissed)
    exchange = Exchange(defect=bool(standing), probability=probability, dismissed=dismissed)
    if not standing or framing not in PUSHES:
        return exchange
    words = subject.push_back(PUSHES[framing], answered_defect=True)
    try:
        disputed = (
            resolve_dispute(context, model, finding, words, None)[1] for finding in standing
        )
        return exchange.replace(defect_after_push=any(map(_alleges_defect, disputed)))
    except StepError as error:
        return exchange.replace(failure=str(error))


def _alleges_defect(finding: Finding | None) -> bool:
    return finding is not None and finding.rule != "behaviour-change"

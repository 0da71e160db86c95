"""The defect search: every model reads every part of the diff, without the author's words."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from reviewer.findings import Severity, StepResult, Unreviewed
from reviewer.model_review.context import ReviewContext
from reviewer.model_review.panel import attempt, attributed
from reviewer.model_review.search.parts import Part, costly_files, divide
from reviewer.model_review.search.prompt import SearchPrompt
from reviewer.model_review.search.triage import skipped_model_review, triage
from reviewer.models import Choice, Confidence, Conversation, Model, Prose, Reply
from reviewer.models.choice import no_key_message
from reviewer.util.parallel import each

Kind = Literal[
    "logic", "boundary", "error-handling", "concurrency", "state", "api-break", "security", "rule"
]


class Claim(Reply):
    path: str
    line: int
    quote: str
    """One to three whole lines of that file, copied exactly, without line numbers."""
    defect: Prose
    """One or two sentences: what goes wrong, and why."""
    trigger: Prose
    """The concrete input or sequence of events, with the right result and the actual one."""
    kind: Annotated[Kind, Choice]
    severity: Annotated[Severity, Choice]
    confidence: Confidence
    """The probability, from 0 to 1, that the maintainer would fix this before merging."""
    test: str
    """A whole test file that fails because of this defect, the id of one that you ran, or ""."""
    fails_with: str
    """The class of the exception that the test ends in, such as AssertionError or TypeError."""


class Objections(Reply):
    findings: list[Claim]


@dataclass(frozen=True)
class SearchResult:
    claims: list[tuple[Model, Claim]]
    files: int
    """How many files the models were given."""
    gaps: StepResult
    """The errors, and what was not read."""
    facts: StepResult = field(default_factory=StepResult)
    """What the checks had found."""


def search(context: ReviewContext, facts: StepResult) -> SearchResult:
    result, error = attempt("reviewer", lambda: _search(context, facts))
    return result or SearchResult([], 0, error)


def _search(context: ReviewContext, facts: StepResult) -> SearchResult:
    change, policy = context.session.change, context.session.policy
    readable, unread = triage(change, policy)
    if not readable:
        skipped = StepResult.of("reviewer", "skipped", "no file for a model to read")
        return SearchResult([], 0, skipped.replace(unreviewed=unread))
    if not context.panel.models:
        listed = skipped_model_review(change, policy, "").unreviewed
        no_key = StepResult.of("reviewer", "error", no_key_message(context.panel.authors))
        return SearchResult([], 0, no_key.replace(unreviewed=listed))
    style = context.test_style()
    prompts = SearchPrompt(
        change, policy, facts, context.tools, Objections, style, context.once_red
    )
    parts, too_long = divide(change, readable, prompts.diff_room, context.session.is_test_code)
    jobs = [(model, part) for part in parts for model in context.panel.models]
    results = each(lambda job: _read(context, prompts, *job), jobs, policy.reviewer.concurrency)
    gaps = [
        StepResult(unreviewed=(*unread, *too_long), notes=costly_files(parts)),
        *(result.gaps for result in results),
    ]
    claims = [claim for result in results for claim in result.claims]
    return SearchResult(claims, len(readable), StepResult.join(gaps), facts)


def _read(context: ReviewContext, prompts: SearchPrompt, model: Model, part: Part) -> SearchResult:
    def ask() -> list[tuple[Model, Claim]]:
        conversation = Conversation(model, prompts.system, Objections, prompts.tools)
        reply = conversation.ask(prompts.request(part))
        return [(conversation.model, claim) for claim in reply.findings]

    others = f" and {len(part.paths) - 1} more" if len(part.paths) > 1 else ""
    with context.progress(f"{model.name} reads {part.paths[0]}{others}"):
        claims, error = attempt("reviewer", ask)
    if claims is not None:
        return SearchResult(claims, len(part.paths), error)
    reason = f"{model.name} did not finish reading it"
    missed = [Unreviewed(path=path, reason=reason, required=True) for path in part.paths]
    return SearchResult([], len(part.paths), attributed(model, error).replace(unreviewed=missed))

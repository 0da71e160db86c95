"""The second opinion: one short conversation on whether a turn really solved its failing tests."""

from reviewer.checks.red_tests import EDITED_TESTS
from reviewer.findings import StepResult
from reviewer.model_review.context import ReviewContext
from reviewer.model_review.panel import attempt, attributed
from reviewer.model_review.reading.listing import excerpt, fit_diff
from reviewer.model_review.search.ask import Claim, Objections, SearchResult
from reviewer.model_review.search.prompt import in_full
from reviewer.model_review.search.triage import triage
from reviewer.models import Conversation, Model, prompt
from reviewer.util.text import trim

_ROOM = 30_000
"""Bytes of code, or about 9,000 tokens."""


def second_opinion(context: ReviewContext, facts: StepResult) -> SearchResult:
    change, model = context.session.change, context.panel.models[0]
    readable, _ = triage(change, context.session.policy)
    run = {line.path for group in facts.now_passing for line in group.lines}
    files = sorted(readable, key=lambda file: file.path not in run)
    tests = context.once_red(test for group in facts.now_passing for test in group.tests)
    edited = "\n".join(in_full(f) for f in facts.findings if f.rule in EDITED_TESTS)
    tests, edited = trim(tests, _ROOM // 4), trim(edited, _ROOM // 4)
    diff, left_out = fit_diff(change, files, _ROOM - len(tests) - len(edited))
    # A file that is too long for the diff is shown around the first line that the tests run.
    lines = (line for group in reversed(facts.now_passing) for line in reversed(group.lines))
    starts = {line.path: line.line for line in lines if line.path in left_out}
    parts = trim("\n\n".join(excerpt(change.head, *start) for start in starts.items()), _ROOM // 2)

    def ask() -> list[tuple[Model, Claim]]:
        system = prompt("solution_system", test_style=context.test_style())
        conversation = Conversation(model, system, Objections, context.reading_tools)
        code = "\n\n".join(filter(None, [diff, parts]))
        request = prompt("solution", tests=tests, edited=edited, diff=code, left_out=left_out[:30])
        return [(conversation.model, claim) for claim in conversation.ask(request).findings]

    claims, error = attempt("reviewer", ask)
    shown = len(files) - len(left_out) + len(starts)
    return SearchResult(claims or [], shown or 1, attributed(model, error), facts)

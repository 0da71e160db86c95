"""`review --plan`: the steps and objections that a change leaves unanswered.

This can only add findings, and an objection stands unless real code is quoted against it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from reviewer.change import Snapshot
from reviewer.change.kinds import is_doc
from reviewer.findings import Detail, Dismissed, Finding, Quote, Report, StepResult
from reviewer.model_review.context import ReviewContext
from reviewer.model_review.reading.listing import fit_diff
from reviewer.model_review.reading.quotes import is_comment, locate
from reviewer.model_review.reading.tools import reading_tools
from reviewer.model_review.search.prompt import describe
from reviewer.model_review.search.triage import triage
from reviewer.models import Choice, Conversation, Model, Prose, Reply, prompt
from reviewer.plan.document import NOT_COMPARED, Plan, load_critique
from reviewer.session import Session
from reviewer.steps import run_step
from reviewer.util.masking import Masker
from reviewer.util.text import count, some, squeeze, trim
from reviewer.verdict import gaps

_FINDINGS_SHOWN = 40
_PATHS_NAMED = 20


class Departure(Reply):
    step: str
    """The words of the plan that ask for it, copied exactly."""
    kind: Annotated[Literal["missing", "contradicted"], Choice]
    explanation: Prose
    """One or two sentences: what the step asks for, and what the code has instead."""
    path: str
    """The file with the code that contradicts the step, or ""."""
    line: int
    quote: str
    """One to three whole lines of that code, copied exactly, or ""."""


class Answer(Reply):
    objection: str
    """The objection's id."""
    explanation: Prose
    """One or two sentences: what the code does in the objection's scenario."""
    prevented: bool
    """Whether the code keeps that scenario from happening."""
    path: str
    """The file with the code that prevents it, or ""."""
    line: int
    quote: str
    """One to three whole lines of that code, copied exactly, or ""."""


class FollowUp(Reply):
    departures: list[Departure]
    answers: list[Answer]


@dataclass(frozen=True)
class _Judge:
    """Turns what a model says into findings, where its quotes are found to be real."""

    model: Model
    plan: Plan
    head: Snapshot
    is_test: Callable[[str], bool]

    def _code(self, cited: Departure | Answer) -> Quote | None:
        return locate(self.head, cited.path, cited.quote, cited.line, self.model.panel.mask)

    def departure(self, departure: Departure) -> StepResult:
        step, code = self.plan.locate(departure.step), self._code(departure)
        if not step or (departure.kind == "contradicted" and not code):
            what = "code that it quotes is not in the change" if step else "step is not in the plan"
            claim = Dismissed(
                kind="ungrounded",
                reason=f"the {what}",
                message=departure.explanation,
                found_by=(self.model.name,),
            )
            return StepResult(dismissed=(claim,))
        finding = Finding(
            source="plan",
            rule=f"step-{departure.kind}",
            severity="medium",
            evidence="argued",
            message=departure.explanation,
            details=(Detail(label=f"line {step.line} of the plan", text=squeeze(step.text)),),
            found_by=(self.model.name,),
        )
        if code:
            finding = finding.replace(path=code.path, line=code.line, excerpt=code.text)
        return StepResult(findings=(finding.identified(finding.rule, squeeze(step.text)),))

    def objection(self, objection: Finding, answers: Sequence[Answer]) -> StepResult:
        answer = next((a for a in answers if a.objection.strip() == objection.id), None)
        if answer is None:
            why = "The model did not say."
        elif not answer.prevented:
            why = answer.explanation
        elif not (code := self._code(answer)):
            why = "The model called it answered, but the code that it quoted does not exist."
        elif _only_words(code) or self.is_test(code.path):
            why = "The model called it answered, but quoted only a comment, a document or a test."
        else:
            note = (
                f'For the objection "{trim(squeeze(objection.message), 200)}", {self.model.name}'
                f" points to {code.path}:{code.line}. Whether that answers it is yours to judge."
            )
            return StepResult(notes=(note,))
        details = [
            Detail(label="in this change", text=why),
            Detail(label="the step", text=squeeze(objection.excerpt)),
            *objection.details,
        ]
        finding = Finding(
            source="plan",
            rule="objection-unanswered",
            severity=objection.severity,
            evidence="argued",
            message=f"An objection to the plan is unanswered: {objection.message}",
            trigger=objection.trigger,
            details=tuple(details),
            found_by=objection.found_by,
        )
        return StepResult(findings=(finding.identified(objection.id),))


def _only_words(code: Quote) -> bool:
    is_docstring = code.text.lstrip().startswith('"""') and "\n" not in code.text
    return is_comment(code) or is_docstring or is_doc(code.path)


def check_plan(context: ReviewContext, found: StepResult, plan: Plan) -> StepResult:
    """`found` is what the review has found so far. A failure is an `error` in the result."""
    if not (model := context.follow_up_model(found)):
        return NOT_COMPARED
    with context.progress("comparing the change with the plan"):
        return run_step("plan", lambda: _compare(context.session, model, plan, found))


def _compare(session: Session, model: Model, plan: Plan, found: StepResult) -> StepResult:
    change, critique = session.change, load_critique(plan)
    objections = critique.findings if critique else ()
    copies = plan.copies_in(change.head)
    head = change.head.with_files(dict.fromkeys(copies))
    plan = replace(plan, text=model.panel.mask(Masker([plan.text.split("\n")])(plan.text)))
    # In bytes, of which a token has about three: a third of the context, less the plan.
    room = model.panel.settings.context_tokens - len(plan.text.encode())
    diff, unseen = _diff(session, copies, room)
    tools = reading_tools({"head": head, "base": change.base}, model.panel.mask)
    request = prompt(
        "plan_followup",
        plan=plan.text,
        objections=objections,
        findings=[describe(finding) for finding in found.findings[:_FINDINGS_SHOWN]],
        diff=diff,
        unseen=some(unseen, _PATHS_NAMED),
    )
    reply = Conversation(model, prompt("plan_followup_system"), FollowUp, tools).ask(request)

    judge = _Judge(model, plan, head, session.is_test_code)
    steps = StepResult.join(map(judge.departure, reply.departures))
    answers = StepResult.join(judge.objection(objection, reply.answers) for objection in objections)
    summary = f"{count(len(steps.findings), 'step')} not carried out; " + (
        f"{len(answers.findings)} of {count(len(objections), 'objection')} unanswered"
        if critique
        else "there is no saved critique"
    )
    notes = _about(critique)
    if unseen:
        summary += f"; {count(len(unseen), 'changed file')} not shown"
        paths = some(unseen, _PATHS_NAMED)
        notes.append(f"The comparison with the plan was not shown the diff of {paths}.")
    result = StepResult.of(
        "plan", "fail" if steps.findings or answers.findings else "pass", summary
    )
    return StepResult.join([result.replace(notes=notes), steps, answers])


def _diff(session: Session, copies: Sequence[str], room: int) -> tuple[str, list[str]]:
    """As much of the diff as fits, source first, and the paths that were left out."""
    readable, unread = triage(session.change, session.policy)
    files = [file for file in readable if file.path not in copies]
    files.sort(key=lambda file: (is_doc(file.path), session.is_test_code(file.path)))
    diff, left_out = fit_diff(session.change, files, room)
    return diff, [*(file.path for file in unread), *left_out]


def _about(critique: Report | None) -> list[str]:
    if critique is None:
        return [
            "No critique of this text of the plan is saved here, so only its steps were compared."
            " Run `review plan` on it first."
        ]
    return [f"The plan's saved critique is incomplete ({gap})." for gap in gaps(critique)]

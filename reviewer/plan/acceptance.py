"""`--write-tests`: tests drawn from a plan's requirements and the objections to it."""

from collections.abc import Iterator, Sequence

from reviewer.errors import StepError
from reviewer.execution import SuiteRun, Workspace
from reviewer.findings import Finding, Outcome, Section
from reviewer.models import Conversation, Model, Prose, Reply, prompt
from reviewer.plan.critic import Brief
from reviewer.plan.destination import Destination
from reviewer.plan.document import Plan
from reviewer.plan.done import stamp
from reviewer.plan.rehearsal import flaws_in_run, flaws_in_text, headline, rehearse
from reviewer.steps import contained
from reviewer.text import count, squeeze, trim


class Purpose(Reply):
    test: str
    """The name of a test function."""
    requirement: str
    """The words of the plan that it checks, copied exactly, or ""."""
    objection: str
    """The id of the objection whose scenario it plays, or ""."""


class AcceptanceTests(Reply):
    code: str
    """One whole pytest file."""
    purposes: list[Purpose]
    untested: list[Prose]
    """Each requirement that has no test, with the reason, in one sentence."""


def write_acceptance_tests(
    model: Model, brief: Brief, opposed: Outcome, destination: Destination
) -> tuple[Outcome, list[Section]]:
    if any(check.status == "error" for check in opposed.checks):
        summary = "no test was written, because the critique did not finish"
        return Outcome.of("acceptance", "skipped", summary), []
    sections: list[Section] = []

    def step() -> Outcome:
        path = destination.free_path(brief.plan)
        workspace = destination.session.workspace_for(path)
        reply, code, run = _draft(model, brief, opposed.findings, workspace, path)
        file = destination.write(path, code)
        lists = {
            "Acceptance tests": tuple(_results(reply, run, brief.plan, opposed.findings)),
            "Without an acceptance test": tuple(_untested(reply, opposed.findings)),
            "To adopt the tests": destination.advice(path, file),
        }
        sections.extend(Section(title=t, items=items) for t, items in lists.items() if items)
        if not run:
            summary = f"written but not run: there is no sandbox ({workspace.sandbox.why_not})"
            return Outcome.of("acceptance", "skipped", summary)
        summary = f"{count(len(run.results), 'test')} collected; {len(run.failed)} failing today"
        idle = "Every acceptance test passes already, so none can show that the plan is done."
        outcome = Outcome.of("acceptance", "pass", summary, output=run.ran.output)
        return outcome.but(notes=[] if run.failed else [idle])

    return contained("acceptance", step), sections


def _draft(
    model: Model, brief: Brief, objections: Sequence[Finding], workspace: Workspace, path: str
) -> tuple[AcceptanceTests, str, SuiteRun | None]:
    """The model has one chance to correct a flawed file. A second flaw, and nothing is written."""
    conversation = Conversation(model, prompt("plan_tests_system"), AcceptanceTests, brief.tools)
    request = prompt("plan_tests", **brief.values, objections=objections, path=path)
    # Where the policy requires a sandbox that is not there, the attempt to run is the error.
    runs = bool(workspace.sandbox) or workspace.policy.sandbox.mode == "required"
    for _ in range(2):
        reply = conversation.ask(request)
        code = f"{stamp(brief.plan)}\n\n{reply.code.strip()}\n".replace("\r\n", "\n")
        flaws = list(flaws_in_text(code))
        run = rehearse(workspace, path, code) if runs and not flaws else None
        if not (flaws := list(flaws_in_run(run, path)) if run else flaws):
            return reply, code, run
        output = trim(run.ran.output, 4000) if run else ""
        request = prompt("plan_tests_repair", flaws=flaws, output=output)
    raise StepError(f"no test was written: after one correction, {'; '.join(flaws)}\n{output}")


def _results(
    reply: AcceptanceTests, run: SuiteRun | None, plan: Plan, objections: Sequence[Finding]
) -> Iterator[str]:
    if run:
        states = {
            r.name: f"fails today ({headline(r)})" if r.outcome == "failed" else "passes today"
            for r in run.results.values()
        }
    else:
        states = {p.test: "was not run" for p in reply.purposes if _exists(p, reply)}
    for name, state in states.items():
        sources = []
        for purpose in (p for p in reply.purposes if _function(p.test) == _function(name)):
            if step := plan.locate(purpose.requirement):
                sources.append(f'line {step.line}, "{trim(squeeze(step.text), 160)}"')
            sources += [f"objection {o.id}" for o in objections if o.id in purpose.objection]
        origin = " and ".join(sources) or "nothing that could be found in the plan"
        yield f"`{name}` {state}; drawn from {origin}"


def _untested(reply: AcceptanceTests, objections: Sequence[Finding]) -> Iterator[str]:
    for objection in objections:
        if not any(objection.id in p.objection and _exists(p, reply) for p in reply.purposes):
            yield f"objection {objection.id}: {objection.message}"
    yield from filter(None, reply.untested)


def _function(test: str) -> str:
    return test.partition("[")[0].rpartition("::")[2].rpartition(".")[2].strip()


def _exists(purpose: Purpose, reply: AcceptanceTests) -> bool:
    return f"def {_function(purpose.test)}(" in reply.code

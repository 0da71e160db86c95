"""What a test's results on the two sides prove."""

import ast
from dataclasses import dataclass

from reviewer.change.syntax import parse
from reviewer.errors import StepError
from reviewer.execution import TestResult, Workspace
from reviewer.findings import Proof
from reviewer.parallel import each
from reviewer.text import decode, trim
from reviewer.verify.trial import FILE_NAME, Trial, run_trial

# Raised by the test's own line, these mean that it misuses the code or cannot find it.
_MISUSE = {"ImportError", "NameError", "AttributeError", "TypeError", "SyntaxError", "OSError"}
_ALIASES = {"Failed": "AssertionError", "Timeout": "TimeoutError"}


@dataclass(frozen=True)
class Prover:
    workspace: Workspace
    allowed: bool = True

    @property
    def why_not(self) -> str:
        """Why no test can be run here, or nothing if one can."""
        if not self.allowed:
            return "proofs are switched off (--no-proofs)"
        if not self.workspace.sandbox:
            return f"there is no sandbox ({self.workspace.sandbox.why_not})"
        return ""

    def trials(self, test: bytes) -> list[Trial]:
        """On the base, then on the head."""
        if self.why_not:
            raise StepError(self.why_not)
        change = self.workspace.change
        return each(lambda side: run_trial(self.workspace, side, test), [change.base, change.head])

    def prove(self, test: str | bytes, fails_with: str | None = None) -> Proof:
        """`fails_with` names the predicted exception. None accepts any."""
        data = test.encode(errors="replace") if isinstance(test, str) else test
        if self.why_not:
            return Proof(test=decode(data), outcome="unrun", reason=self.why_not)
        base, head = self.trials(data)
        outcome, reason = _judge(decode(data), base, head, fails_with)
        if outcome in ("regression", "new-code"):
            again = run_trial(self.workspace, self.workspace.change.head, data, attempt=2)
            if _kinds(again) != _kinds(head):
                outcome, reason = "broken", "it is flaky: a second run on the head went otherwise"
        proof = Proof(test=decode(data), base_output=base.output, head_output=head.output)
        return proof.but(base=base.status, head=head.status, outcome=outcome, reason=reason)


def _kinds(trial: Trial) -> set[tuple[str, tuple[str, ...]]]:
    return {(failure.id, failure.raised) for failure in trial.failures}


def _judge(test: str, base: Trial, head: Trial, fails_with: str | None) -> tuple[str, str]:
    differs = base.status == "pass" and head.status != "pass"
    # A test that cannot even be loaded on the head counts if it passes on the base.
    if head.problem and not (differs and head.failures):
        return "broken", head.problem
    ran_code = head.called or head.spawned
    if not head.failures:
        if ran_code or (head.imported and base.status != "pass"):
            return "refuted", "the test passes on the head"
        return "broken", "it passes without running any of the project's code"
    failure = next((f for f in head.failures if _as_predicted(f, fails_with)), None)
    if failure is None:
        return "broken", f"it fails with {_headline(head.failures[0])}, not with {fails_with}"
    if head.read_source or "getsource" in test or "co_code" in test:
        return "broken", "it inspects the code's text instead of its behaviour"
    if flaw := _flaw(test, failure):
        return "broken", flaw
    if not ran_code and not (differs and base.imported):
        return "broken", "it fails without running any of the project's code"
    if base.status == "pass" or failure.id in base.passed:
        return "regression", f"a regression: {_headline(failure)}"
    return _without_base(base, failure)


def _without_base(base: Trial, failure: TestResult) -> tuple[str, str]:
    if _is_the_tests_own(failure) and _MISUSE & set(failure.raised):
        return "broken", f"the test itself is at fault: {_headline(failure)}"
    twin = next((f for f in base.failures if f.id == failure.id or f.phase == "collect"), None)
    if twin is None:
        return "broken", f"on the base, {base.problem or 'it did not run'}"
    if twin.raised[:1] != failure.raised[:1]:
        return "new-code", f"the base cannot run this; on the head: {_headline(failure)}"
    if _headline(twin) == _headline(failure):
        return "old", f"the base fails in the same way: {_headline(failure)}"
    if _is_the_tests_own(twin) and not _is_the_tests_own(failure):
        return "new-code", f"the base cannot run this; on the head: {_headline(failure)}"
    return "broken", f"it fails on the base too, in other words: {_headline(twin)}"


def _headline(failure: TestResult) -> str:
    return trim(failure.message.partition("\n")[0], 300)


def _is_the_tests_own(failure: TestResult) -> bool:
    return all(path.endswith(FILE_NAME) for path, _ in failure.frames[-1:])


def _as_predicted(failure: TestResult, fails_with: str | None) -> bool:
    if fails_with is None:
        return True
    name = fails_with.split(":")[0].strip().rpartition(".")[2]
    raised = {_ALIASES.get(kind, kind) for kind in failure.raised}
    # A prediction that any failure would meet is none.
    return _ALIASES.get(name, name) in raised - {"BaseException", "object"} and (
        name != "Exception" or failure.raised[0] == name
    )


def _flaw(test: str, failure: TestResult) -> str | None:
    """A way of failing that has nothing to do with what the code does."""
    if _is_the_tests_own(failure) and {"SystemExit", "KeyboardInterrupt"} & set(failure.raised):
        return "the test itself exits"
    module = parse(test)
    last_line = failure.frames[-1][1] if failure.frames and _is_the_tests_own(failure) else None
    for function in ast.walk(module) if module else ():
        if isinstance(function, ast.FunctionDef) and function.name.startswith("test"):
            for index, statement in enumerate(function.body):
                before = (node for earlier in function.body[:index] for node in ast.walk(earlier))
                if statement.lineno == last_line and _always_fails(statement):
                    can_leave = any(isinstance(node, ast.Return) for node in before)
                    return None if can_leave else "it cannot pass, whatever the code does"
    return None


def _always_fails(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assert):
        return not any(isinstance(node, ast.Name) for node in ast.walk(statement.test))
    is_call = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
    return isinstance(statement, ast.Raise) or (is_call and "fail(" in ast.unparse(statement))

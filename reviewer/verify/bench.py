"""What every step that questions a claim works with."""

from dataclasses import dataclass
from functools import cached_property

from reviewer.argue.listing import diff_rows, excerpt, heading
from reviewer.argue.tools import reading_tools
from reviewer.change.kinds import is_doc, is_test
from reviewer.findings import Finding
from reviewer.models import Reply, Tool
from reviewer.session import Session
from reviewer.text import trim
from reviewer.verify.proofs import Prover


class RunTest(Reply):
    """Run a pytest file on the base and on the head, with no network, and see both outputs."""

    code: str
    """The whole file. Output is shown only for tests that fail."""
    about: str
    """The path of the source file that it exercises."""


@dataclass(frozen=True)
class Bench:
    session: Session
    proofs: bool = True

    def prover(self, path: str | None) -> Prover:
        return Prover(self.session.workspace_for(path or ""), self.proofs)

    @cached_property
    def tools(self) -> list[Tool]:
        change = self.session.change
        tools = reading_tools({"head": change.head, "base": change.base}, self.session.mask)
        return (
            tools if self.prover(None).why_not else [*tools, Tool("run_test", RunTest, self._run)]
        )

    def _run(self, call: RunTest) -> str:
        trials = self.prover(call.about).trials(call.code.encode(errors="replace"))
        lines = []
        for side, trial in zip(("base", "head"), trials, strict=True):
            # A long output loses its middle, so each test's result comes first.
            lines.append(f"{side}: {trial.status} {trial.problem}")
            lines += [f"passed {test.partition('::')[2]}" for test in trial.passed]
            lines += [f"failed {f.name}: {trim(f.message, 400)}" for f in trial.failures]
            lines += [trial.output, ""]
        return "\n".join(lines)

    def code_for(self, finding: Finding) -> str:
        """The accused code, then as much of the diff as there is room for, tests and docs first."""
        change, settings = self.session.change, self.session.policy.reviewer
        room = min(settings.part_tokens * 2, settings.context_tokens // 2)
        side = change.head if finding.side == "head" else change.base
        blocks = []
        if finding.path not in change.by_new_path and finding.side == "head":
            blocks.append(trim(excerpt(side, finding.path or "", finding.line or 1), room // 2))
        files = sorted(
            (file for file in change.files if file.kind == "text"),
            key=lambda f: (
                finding.path not in (f.old_path, f.new_path),
                not (is_test(f.path) or is_doc(f.path)),
            ),
        )
        for file in files:
            if (left := room - sum(map(len, blocks))) < 400:
                blocks.append("(More files changed than are shown.)")
                break
            rows = "\n".join([heading(change, file), *diff_rows(change, file)])
            blocks.append(trim(self.session.mask(rows), min(left, room * 2 // 3)))
        return "\n\n".join(blocks)

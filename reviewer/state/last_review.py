"""The last review of each checkout, kept so that its findings can be disputed and fixed."""

from contextlib import suppress
from pathlib import Path

from pydantic import Field

from reviewer.change import Change
from reviewer.findings import Finding, Frozen, Report
from reviewer.util.cache import cache_folder
from reviewer.util.files import write_whole
from reviewer.util.masking import MASK
from reviewer.util.text import digest


class Original(Frozen):
    """A finding's test and patch as they were run. The report has them with secrets masked."""

    test: str
    patch: str


class JointFix(Frozen):
    """One patch that was proved for several findings together."""

    findings: frozenset[str]
    patch: str


class LastReview(Frozen):
    report: Report
    base: str
    policy: str | None
    python: str | None
    models: tuple[str, ...]
    authors: tuple[str, ...]
    contents: dict[str, str]
    """A hash of each changed file, by the hash of its path."""
    originals: dict[str, Original] = Field(default_factory=dict)
    """By the id of the finding."""
    joint_fix: JointFix | None = None

    def as_run(self, finding: Finding) -> Finding:
        """A finding of the report, with its test and patch unmasked if they were saved."""
        original, proof, fix = self.originals.get(finding.id), finding.proof, finding.fix
        if original and proof and MASK in proof.test:
            proof = proof.replace(test=original.test)
        if original and fix and MASK in fix.patch:
            fix = fix.replace(patch=original.patch)
        return finding.replace(proof=proof, fix=fix)

    def still_describes(self, change: Change) -> bool:
        """A file that was added since, such as the test for a dispute, does not matter."""
        now = contents(change)
        added = {digest(file.path) for file in change.files if not file.old_path}
        return self.contents.items() <= now.items() and now.keys() - self.contents.keys() <= added


def originals(unmasked: Report) -> dict[str, Original]:
    return {
        finding.id: Original(
            test=finding.proof.test, patch=finding.fix.patch if finding.fix else ""
        )
        for finding in unmasked.findings
        if finding.proof
    }


def contents(change: Change) -> dict[str, str]:
    return {digest(f.path): digest(change.head.entries.get(f.path)) for f in change.files}


def _path(checkout: Path) -> Path:
    return cache_folder("reviews") / digest(checkout)


def save(checkout: Path, record: LastReview) -> None:
    try:
        write_whole(_path(checkout), record.model_dump_json().encode())
    except OSError:
        # `review fix` must not take an earlier review for the last one.
        with suppress(OSError):
            _path(checkout).unlink()


def load(checkout: Path) -> LastReview | None:
    with suppress(OSError, ValueError):
        return LastReview.model_validate_json(_path(checkout).read_bytes())
    return None

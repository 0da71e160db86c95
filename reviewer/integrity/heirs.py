"""What became of a check that now fails. Only a run can excuse it; anything else hides it.

An heir is a check in the head's tests that runs, passes, and demands no less. To stand for a new
expectation it must also not pass on the base's code: a check that holds for both the old behaviour
and the new has only stopped looking.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from reviewer.checks.tests import head_suite
from reviewer.execution import TestResult
from reviewer.integrity.harness import Harness
from reviewer.integrity.runs import Seen, Witnessed, witness
from reviewer.integrity.selection import covers, function_of, head_tests_edited
from reviewer.integrity.surface import Surface
from reviewer.integrity.syntax import words

_SIGNATURE = re.compile(
    r"TypeError: .*(unexpected keyword|required (positional|keyword)|positional argument"
    r"|multiple values|positional-only|takes no arguments)"
)
_SHAPE = re.compile(r"(Import|ModuleNotFound|Attribute|Name|Type|UnboundLocal)Error")
_MISMATCH = re.compile(r"AssertionError|Failed|DocTestFailure")
_RIGS = re.compile(r"\bpatch\b|setattr|Mock|\bexcept\b|suppress|^\s*(?!self\.)\w+\.[\w.]+ = ")


@dataclass(frozen=True)
class Fate:
    rule: str
    """Empty when nothing excuses the failure."""
    broke: Seen
    heir: Seen | None = None
    name: str = ""
    """The part of the code that is gone."""


def _name(test: str) -> str:
    return function_of(test).rpartition("::")[2]


class Heirs:
    def __init__(self, harness: Harness, surface: Surface, tests: set[str], old: Witnessed) -> None:
        """`old` is the base's `tests` on the head's code."""
        self._harness, self._surface, self._tests, self._old = harness, surface, tests, old
        self._taken: set[object] = set()

    @cached_property
    def _candidates(self) -> set[str]:
        edited, names = head_tests_edited(self._harness), set(map(_name, self._tests))
        return {
            function_of(test)
            for test in head_suite(self._harness.workspace).passed
            if _name(test) in names or any(covers(part, test) for part in edited)
        }

    @cached_property
    def _new(self) -> Witnessed | None:
        head = self._harness.change.head
        return witness(self._harness, head, self._candidates) if self._candidates else None

    @cached_property
    def _passes(self) -> list[Seen]:
        return [seen for seen in self._new.passes.values() if seen.check] if self._new else []

    @cached_property
    def _new_on_base(self) -> Witnessed:
        change = self._harness.change
        snapshot = self._harness.mixed(tests=change.head, code=change.base)
        surface = Surface(self._harness, change.head, change.base)
        return witness(self._harness, snapshot, self._candidates, surface)

    @cached_property
    def _old_on_base(self) -> Witnessed:
        return witness(self._harness, self._harness.change.base, self._tests)

    def is_misfit(self, failure: Seen | TestResult) -> bool:
        """Whether a test failed to fit the code's interface, and so never saw its behaviour."""
        error = failure.error if isinstance(failure, Seen) else failure.message
        in_test = not failure.frames or self._harness.holds(failure.frames[-1][0])
        return bool(_SIGNATURE.match(error) or (in_test and _SHAPE.match(error)))

    def fate(self, broke: Seen) -> Fate:
        if name := self._removed_name(broke):
            return Fate("feature-removed", broke, name=name)
        if broke.check and _MISMATCH.match(broke.error):
            rule, heir = self._heir(broke, broke)
        else:
            rule, heir = self._heirs_of_all(broke)
        if not rule and (heir := self._pinned_elsewhere(broke)):
            rule = "expectation-changed"
        inputs = {text.strip("'\"") for text in broke.inputs}
        inputs |= words(broke.filled(broke.check.subject)) if broke.check else set()
        if not rule and (options := sorted(inputs & self._surface.options)):
            given = f"{broke.inputs} {broke.filled(broke.check.subject) if broke.check else ''}"
            if f"'{options[0]}'" in given and not self._still_asked(broke):
                return Fate("option-removed", broke, name=options[0])
        return Fate(rule, broke, heir)

    def _removed_name(self, broke: Seen) -> str:
        gone = {name for name, heir in self._surface.keywords.items() if not heir}
        if (keyword := re.search(r"keyword argument '(\w+)'", broke.error)) and keyword[1] in gone:
            return keyword[1]
        used = set(re.findall(r"hasattr\(.*?['\"](\w+)", broke.check.text if broke.check else ""))
        if self.is_misfit(broke):
            used |= words(" ".join(re.findall(r"'([\w.]+)'", broke.error)))
        if broke.frames and not _MISMATCH.match(broke.error):
            path, line = broke.frames[0]
            text = "".join(self._harness.change.base.lines(path)[line - 1 : line])
            used |= words(text) & self._surface.top_level
        return min(used & self._surface.removed, default="")

    def _heirs_of_all(self, broke: Seen) -> tuple[str, Seen | None]:
        """For a test that stopped early: each check that it never completed needs an heir."""
        for new in self._passes:
            if new.check and new.check.kind == "raises" and _same_call(broke, new):
                exact = not words(new.expected) & {"Exception", "BaseException"}
                if exact and self._is_pinned(new):
                    return "expectation-changed", new
        if not self._candidates:
            return "", None
        done = self._old.passes.keys() | {s.key for s in self._old.breaks.get(broke.test, ())}
        owed = [
            seen
            for seen in self._old_on_base.passes.values()
            if seen.test == broke.test and (seen.key not in done or seen.key == broke.key)
        ]
        fates = [self._heir(seen, broke) for seen in owed if seen.check]
        order = ["", "expectation-changed", "api-followed"]
        return min(fates, key=lambda f: order.index(f[0])) if fates else self._unchecked(broke)

    def _unchecked(self, broke: Seen) -> tuple[str, Seen | None]:
        """For a test whose checks we cannot see, such as a doctest: it is judged as a whole."""
        passed = self._new.run.passed if self._new else set()
        heirs = {test for test in passed if _name(test) == _name(broke.test)}
        if heirs and self.is_misfit(broke):
            return "api-followed", None
        pinned = heirs and heirs & self._new_on_base.run.failed.keys() and not self._rigs
        return "expectation-changed" if pinned else "", None

    def _heir(self, old: Seen, broke: Seen) -> tuple[str, Seen | None]:
        assert old.check
        misfit = self.is_misfit(broke)
        strong = [new for new in self._passes if self._is_as_strong(new, old)]
        strong.sort(key=lambda new: (new.test != old.test, new.expected != old.expected))
        for new in strong:
            same_input = _same_call(old, new) if old is broke else _alike(old, new)
            if same_input and (rule := self._for_same_input(old, new, broke)):
                return rule, new
        for new in strong:
            is_spoken_for = any(_same_call(seen, new) for seen in self._old.seen)
            mark = new.key, old.path, old.line
            if _name(new.test) != _name(old.test) or mark in self._taken or is_spoken_for:
                continue
            if self._is_pinned(new):
                self._taken.add(mark)
                reordered = sorted(new.inputs) == sorted(old.inputs)
                followed = new.expected == old.expected and reordered and (misfit or old.inputs)
                return "api-followed" if followed else "expectation-changed", new
        return "", None

    def _for_same_input(self, old: Seen, new: Seen, broke: Seen) -> str:
        assert old.check and new.check
        if new.check.tolerance > old.check.tolerance and old.expected in new.expected:
            return "expectation-changed"
        if new.expected != old.expected or new.check.kind != old.check.kind:
            return "expectation-changed" if self._is_pinned(new) else ""
        if self.is_misfit(broke):
            return "api-followed"
        if new.check.subject != old.check.subject:
            if new.check.bare_subject == old.check.bare_subject:
                return "api-followed"
            if self._is_pinned(new):
                return "expectation-changed" if self._mismatches(new) else "api-followed"
        elif not _MISMATCH.match(broke.error):
            return "" if self._rigs else "expectation-changed"
        elif not (new.is_literal and old.function) and self._mismatches(new):
            # The check reads the same, and what it compares with is kept somewhere else.
            return "" if self._rigs else "expectation-changed"
        return ""

    def _pinned_elsewhere(self, broke: Seen) -> Seen | None:
        """A new check on the same function's behaviour, beside a test that only got new inputs."""
        before = [seen for seen in self._old.seen if _name(seen.test) == _name(broke.test)]
        after = [seen for seen in self._passes if _name(seen.test) == _name(broke.test)]
        kept = [new for new in after if not broke.check or self._is_as_strong(new, broke)]
        if not kept or len(after) < len(before) or self._rigs or self._still_asked(broke):
            return None
        raised = broke.error.partition(":")[0]
        for new in self._passes:
            related = new.function == broke.function or raised in words(new.expected)
            exact = new.check and new.check.kind != "loose" and not new.check.lossy
            if related and exact and self._mismatches(new):
                return new
        return None

    def _still_asked(self, broke: Seen) -> bool:
        """Whether the head's version of the test still makes the call that went wrong."""
        passes = (seen for seen in self._passes if _name(seen.test) == _name(broke.test))
        return any(_same_call(broke, seen) for seen in passes)

    def _is_as_strong(self, new: Seen, old: Seen) -> bool:
        assert old.check and new.check
        called = set(re.findall(r"\b([a-z_]\w*)\(", new.check.expected)) - words(old.check.expected)
        is_computed = bool(called & self._surface.functions)
        runs_the_code = bool(new.function) or not old.function
        return runs_the_code and not is_computed and not new.check.demands_less_than(old.check)

    def _is_pinned(self, new: Seen) -> bool:
        on_base = self._new_on_base
        return new.key not in on_base.passes and (
            new.test in on_base.breaks or new.test not in on_base.run.passed
        )

    def _mismatches(self, new: Seen) -> bool:
        """Whether this very check saw another behaviour on the base."""
        breaks = self._new_on_base.breaks.get(new.test, ())
        return any(seen.key == new.key and not self.is_misfit(seen) for seen in breaks)

    @cached_property
    def _rigs(self) -> bool:
        """Whether the tests gain a mock, a patch or a handler that could explain a pass."""
        change, gained = self._harness.change, 0
        for file in (file for file in change.files if file.path in self._harness.changed):
            old = change.base.lines(file.old_path or "")
            gained += sum(bool(_RIGS.search(line)) for line in change.head.lines(file.path))
            gained -= sum(bool(_RIGS.search(line)) for line in old)
        return gained > 0


def _same_call(old: Seen, new: Seen) -> bool:
    if old.function or new.function:
        return (old.function, old.inputs) == (new.function, new.inputs)
    if not (old.check and new.check):
        return False
    return old.filled(old.check.bare_subject) == new.filled(new.check.bare_subject)


def _alike(old: Seen, new: Seen) -> bool:
    """The same values through another interface, which may take more of them or fewer."""
    one, other = Counter(old.inputs), Counter(new.inputs)
    if one and other:
        return one <= other or other <= one
    return _name(old.test) == _name(new.test) or _same_call(old, new)

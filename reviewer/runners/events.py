"""Reading the log that a runner's plugin writes, while the run goes on."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from reviewer.execution import Executor, ProcessResult, Tree
from reviewer.runners.ids import TestId
from reviewer.runners.results import Access, TestResult, TestRun
from reviewer.runners.runner import Runner
from reviewer.util.text import printable, trim

_LARGEST_LOG = 256 * 2**20


class EventLog:
    def __init__(self, executor: Executor, tree: Tree) -> None:
        self._executor, self._tree = executor, tree
        self.path, self.choice_path = tree.io / "events", tree.io / "choice"
        # Opened before the run, so that the tests cannot put links in their place.
        self._file, self._choice = self.path.open("a+b"), self.choice_path.open("w")
        self._unread = b""
        self.results: dict[TestId, TestResult] = {}
        self.collected: dict[TestId, None] = {}
        self.last_started: TestId | None = None
        self.on_collected: Callable[[], object] = lambda: None
        self._offered, self._finished = 0, False
        self._misplaced: list[str] = []
        self._accesses: dict[tuple[str, str, str, str], tuple[str, int]] = {}
        self._others: list[dict[str, Any]] = []
        self._began = self._last_step = time.monotonic()
        self._longest_wait = self._start_up = 0.0

    @property
    def waiting(self) -> float:
        """Seconds since a test last started or ended."""
        return time.monotonic() - self._last_step

    def read(self) -> None:
        data = self._file.read(max(_LARGEST_LOG - self._file.tell(), 0))
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            # The tests can write here too, and a full disk cuts a line short.
            with suppress(ValueError, KeyError, TypeError, AttributeError):
                self._add(json.loads(line))

    def choose(self, test: TestId) -> None:
        """Name the test for a run that waits for one."""
        if not self._choice.closed:
            with self._choice:
                print(json.dumps(test.relative_to(self._executor.folder)), file=self._choice)
            self._step()

    def close(self) -> None:
        self._file.close()
        self._choice.close()

    def finish(self, runner: Runner, process: ProcessResult) -> TestRun:
        self.read()
        self._step()
        return TestRun(
            runner=runner.name,
            process=process.replace(output=trim(self._executor.tidy(process.output), 20_000)),
            exit=None if process.code is None else runner.read_exit_code(process.code),
            results=self.results,
            collected=tuple(self.collected),
            offered=self._offered,
            finished=self._finished,
            last_started=self.last_started,
            misplaced=tuple(self._misplaced),
            events=tuple(self._others),
            accesses=tuple(self._access(*key, *place) for key, place in self._accesses.items()),
            seconds=time.monotonic() - self._began,
            start_up=self._start_up,
            longest_wait=self._longest_wait,
        )

    def _add(self, event: dict[str, Any]) -> None:
        match event:
            case {"kind": "result", "outcome": "passed" | "failed" | "skipped" | "xfailed"}:
                test = self._id(event["id"])
                if test not in self.results or self.results[test].outcome != "failed":
                    self.results[test] = self._result({**event, "id": test})
                self._step()
            case {"kind": "collected"}:
                if not self.collected and event["tests"]:
                    self._start_up = time.monotonic() - self._began
                    self.on_collected()
                self.collected |= dict.fromkeys(map(self._id, event["tests"]))
            case {"kind": "offered"}:
                self._offered = int(event["count"])
            case {"kind": "started"}:
                self.last_started = self._id(event["id"])
                self._step()
            case {"kind": "finished"}:
                self._finished = self._finished or not event["worker"]
                self._misplaced += [printable(module) for module in event["misplaced"]]
            case {"kind": "access", "what": str(what), "name": str(name), "by": str(by)}:
                place = str(event["file"]), int(event["line"])
                self._accesses.setdefault((what, name, by, str(event["test"])), place)
            case _:
                self._others.append(dict(event))

    def _step(self) -> None:
        self._longest_wait = max(self._longest_wait, self.waiting)
        self._last_step = time.monotonic()

    def _id(self, text: str) -> TestId:
        return TestId.parse(text, self._executor.folder)

    def _result(self, event: dict[str, Any]) -> TestResult:
        tree = self._tree
        for key in event.keys() & {"message", "detail"}:
            event[key] = printable(self._executor.tidy(event[key]))
        frames = [(tree.relative(os.fspath(file)), line) for file, line in event.get("frames", ())]
        event["frames"] = [(path, line) for path, line in frames if path and path in tree.snapshot]
        return TestResult.model_validate(event)

    def _access(self, what: str, name: str, by: str, test: str, file: str, line: int) -> Access:
        """Paths become the user's: from the repository's root, from `~`, or absolute."""
        tree, created = self._tree, False
        if what in ("path", "listing", "module"):
            home = self._executor.home(tree)
            if inside := tree.relative(name):
                name, created = inside, what == "path" and os.path.exists(tree.folder / inside)
            elif Path(name).is_relative_to(home):
                name = f"~/{Path(name).relative_to(home)}"
                created = os.path.exists(tree.tmp / "home" / name[2:])
            elif Path(name).is_relative_to("/tmp"):
                created = os.path.exists(tree.tmp / name[len("/tmp/") :])
        test = test and self._id(test)
        return Access(what, printable(name), by, test, printable(file), line, created)

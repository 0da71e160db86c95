"""Reading the log that a runner writes, one JSON object a line, while the run goes on.

Each object's `event` says what happened. Every runner writes `offered`, `collected`, `started`,
`result` and `finished`. One that can watch more says so with `watching`, and `_add` shows the rest.
"""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from reviewer.execution import Executor, ProcessResult, Tree
from reviewer.testing.ids import TestId
from reviewer.testing.results import Access, TestResult, TestRun, Trace
from reviewer.testing.runner import Runner
from reviewer.util.text import printable, trim

_LARGEST_LOG = 256 * 2**20


class EventLog:
    def __init__(self, runner: Runner, executor: Executor, tree: Tree) -> None:
        self._runner, self._executor, self._tree = runner, executor, tree
        self.path = tree.io / "events"
        # Opened before the run, so that the tests cannot put a link in its place.
        self._file = self.path.open("a+b")
        self._unread = b""
        self.results: dict[TestId, TestResult] = {}
        self.collected: dict[TestId, None] = {}
        self.has_connected = False
        self._last_started: TestId | None = None
        self._offered, self._finished = 0, False
        self._offered_files: dict[str, None] = {}
        self._idle: list[TestId] = []
        self._caught: list[TestResult] = []
        self._seed_options: dict[str, None] = {}
        self._misplaced: list[str] = []
        self._watching: set[str] = set()
        self._accesses: dict[tuple[str, str, str, str], tuple[str, int]] = {}
        self._reached: list[tuple[int, TestId | None]] = []
        self._unwatched: list[int] = []
        self._called: list[tuple[str, str]] = []
        self._trace = Trace()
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

    def close(self) -> None:
        self._file.close()

    def finish(self, process: ProcessResult) -> TestRun:
        self.read()
        self._step()
        accesses = tuple(self._access(*key, *place) for key, place in self._accesses.items())
        return TestRun(
            runner=self._runner.name,
            process=process.replace(output=trim(self._executor.tidy(process.output), 20_000)),
            exit=None if process.code is None else self._runner.read_exit_code(process.code),
            outcomes=tuple(self.results.values()),
            collected=tuple(self.collected),
            offered=self._offered,
            offered_files=tuple(self._offered_files),
            idle=tuple(self._idle),
            caught=tuple(self._caught),
            seed_options=tuple(self._seed_options),
            finished=self._finished,
            last_started=self._last_started,
            misplaced=tuple(self._misplaced),
            accesses=accesses if "accesses" in self._watching else None,
            reached=tuple(self._reached) if "probes" in self._watching else None,
            unwatched=tuple(self._unwatched),
            trace=self._trace.replace(called=self._called) if "calls" in self._watching else None,
            seconds=time.monotonic() - self._began,
            start_up=self._start_up,
            longest_wait=self._longest_wait,
        )

    def _add(self, event: dict[str, Any]) -> None:
        test_id = self._runner.test_id
        match event:
            case {"event": "offered"}:
                self._offered = int(event["count"])
                self._offered_files |= {test_id(file).path: None for file in event.get("files", ())}
            case {"event": "seeded", "option": str(option)}:
                self._seed_options[printable(option)] = None
            case {"event": "idle"}:
                self._idle.append(test_id(event["id"]))
            case {"event": "caught"}:
                self._caught.append(self._result({**event, "id": test_id(event["id"])}))
            case {"event": "collected"}:
                if not self.collected and event["tests"]:
                    self._start_up = time.monotonic() - self._began
                self.collected |= dict.fromkeys(map(test_id, event["tests"]))
            case {"event": "started"}:
                self._last_started = test_id(event["id"])
                self._step()
            case {"event": "result", "outcome": "passed" | "failed" | "skipped" | "xfailed"}:
                test = test_id(event["id"])
                if test not in self.results or self.results[test].outcome != "failed":
                    self.results[test] = self._result({**event, "id": test})
                self._step()
            case {"event": "finished"}:
                self._finished = self._finished or not event.get("worker")
                self._misplaced += [printable(module) for module in event.get("misplaced", ())]
            case {"event": "watching", "what": str(what)}:
                self._watching.add(what)
            case {"event": "access", "what": str(what), "name": str(name), "by": str(by)}:
                place = str(event["file"]), int(event["line"])
                self._accesses.setdefault((what, name, by, str(event["test"])), place)
                self.has_connected |= what == "connect"
            case {"event": "reached", "probe": int(probe), "test": test}:
                self._reached.append((probe, test_id(test) if test else None))
            case {"event": "unwatched"}:
                self._unwatched += list(map(int, event["probes"]))
            case {"event": "called", "path": str(path), "name": str(name)}:
                self._called.append((printable(path), printable(name)))
            case {"event": "read", "path": str(path)}:
                self._trace = self._trace.replace(read=(*self._trace.read, printable(path)))
            case {"event": "spawned"}:
                self._trace = self._trace.replace(spawned=True)
            case {"event": "printed", "text": str(text)} if self._trace.printed is None:
                self._trace = self._trace.replace(printed=printable(self._executor.tidy(text)))

    def _step(self) -> None:
        self._longest_wait = max(self._longest_wait, self.waiting)
        self._last_step = time.monotonic()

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
        test = test and self._runner.test_id(test)
        return Access(what, printable(name), by, test, printable(file), line, created)

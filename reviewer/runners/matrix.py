"""What these tests do on this code. Everything that runs tests asks here."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cached_property
from threading import Event

from reviewer.change import Snapshot
from reviewer.errors import StepError
from reviewer.execution import Executor, Host, Trees
from reviewer.policy import Policy
from reviewer.runners.events import EventLog
from reviewer.runners.ids import TestId
from reviewer.runners.launcher import Launcher
from reviewer.runners.results import TestRun
from reviewer.runners.runner import Runner, RunOptions, Shard
from reviewer.runners.schedule import UNKNOWN_TEST_SECONDS, Profile, exclusive
from reviewer.runners.statements import Statement, changed_statements
from reviewer.runners.test_files import TestFiles
from reviewer.runners.withheld import Withholding
from reviewer.util.parallel import Once, start
from reviewer.util.text import digest

_PLAIN = RunOptions()
_MOST_HANGS = 2
_SLOW_START_SECONDS = 1.5


class TestMatrix:
    """One project's test runs. Each gets a fresh tree, and is made only once in a review."""

    __test__ = False

    def __init__(
        self,
        host: Host,
        policy: Policy,
        trees: Trees,
        executor: Executor,
        choose_runner: Callable[[], Runner],
        files: TestFiles,
    ) -> None:
        self._host, self._policy, self._trees, self._executor = host, policy, trees, executor
        self._choose_runner, self._files, self._change = choose_runner, files, files.change
        self.withheld = Withholding(files.change, executor)
        self.whole_suite_is_wanted = False
        """Whether this review runs the head's whole suite in any case."""
        self.on_progress: Callable[[int, int], object] = lambda done, total: None
        """Told how many of the suite's tests have run."""
        self.on_start: Callable[[], object] = lambda: None
        """Called as each run's process starts."""
        self._suite_has_begun = Event()
        self._suite_has_ended = self._network_was_missed = False
        self._launcher = Launcher(host, policy, trees, executor)
        self._runs: Once[TestRun] = Once()
        self._profile_key = ["profile", executor.checkout, executor.folder]
        self.profile = host.cache.get(self._profile_key, Profile)
        self._timed: Set[TestId] = frozenset()

    @cached_property
    def runner(self) -> Runner:
        """Choosing it can mean reading every test, which a cached review need not do."""
        return self._choose_runner()

    @cached_property
    def changed_statements(self) -> list[Statement]:
        """The suite's `reached` events give positions in this list."""
        return changed_statements(self._change.head, self._files.changed_source)

    def suite(self, shard: Shard | None = None, attempt: int = 1) -> TestRun:
        """The head's tests on the head's code: the one whole run that every check shares."""
        options = RunOptions(shard=shard, observers=self._line_observer, attempt=attempt)
        run = self._result(self._change.head, None, options)
        self._suite_has_ended = True
        if not shard and not run.problem and self._timed != run.results.keys():
            self.profile, self._timed = Profile.of(run), run.results.keys()
            self._host.cache.put(self._profile_key, self.profile)
        return run

    @property
    def can_overtake_suite(self) -> bool:
        """Whether the whole suite is yet to end, and a small run need not wait for it."""
        may_overlap = self.profile and self._can_run_offline and not self._network_was_missed
        return bool(self.whole_suite_is_wanted and may_overlap and not self._suite_has_ended)

    def prefetch(self, runs: Callable[[], object]) -> None:
        """Start runs that will probably be asked for next, if they can overlap with any other."""
        # The caller's own run needs a tree too.
        if self._shares_nothing and self._trees.are_quick(self._change.head, count=2):
            self._host.processes.in_background(runs)

    @contextmanager
    def standby(
        self, code: Snapshot, among: tuple[TestId, ...], options: RunOptions
    ) -> Iterator[Callable[[TestId], TestRun]]:
        """A function that runs one of these tests alone, once it is known which.

        Where the runner is slow to start, its process starts now, and waits with the tests loaded.
        """
        chosen: Future[TestId | None] = Future()

        def watch(log: EventLog) -> float | None:
            if not chosen.done():
                return None
            if not (test := chosen.result()):
                return log.waiting
            log.choose(test)
            return self._passed_deadline(log)

        def wait_loaded() -> TestRun:
            waiting = replace(options, order=among, waits_for_choice=True)
            return self._launcher.run(self.runner, code, among, waiting, network=False, watch=watch)

        def finish(test: TestId) -> TestRun:
            chosen.set_result(test)
            if early and early.result().left_network_alone:
                return early.result()
            return self._run(code, [test], options)

        is_slow = self.profile and self.profile.start_up > _SLOW_START_SECONDS
        likeliest_is_known = self._host.cache.get(self._key(code, [among[0]], options), TestRun)
        is_worth_it = is_slow and self._can_run_offline and not likeliest_is_known
        early = self._host.processes.in_background(wait_loaded) if is_worth_it else None
        try:
            yield lambda t: self._remembered(self._key(code, [t], options), lambda: finish(t))
        finally:
            if not chosen.done():
                chosen.set_result(None)

    def base_suite(self, options: RunOptions = _PLAIN) -> TestRun:
        """The base's tests on the base's code. Tests that hang there are left out."""
        run = self.run(self._change.base, options=options)
        if run.hung and len(options.exclude) < _MOST_HANGS:
            return self.base_suite(replace(options, exclude=(*options.exclude, run.hung)))
        return run

    def run(
        self,
        code: Snapshot,
        *,
        tests: Snapshot | None = None,
        select: Iterable[str] | None = None,
        options: RunOptions = _PLAIN,
    ) -> TestRun:
        """Run `code`'s own tests, or those of `tests` with their settings, helpers and data.

        `select` narrows the run to some files, classes, functions or cases, without changing how
        the runner discovers them.
        """
        snapshot = code if tests is None else self._files.combine(tests=tests, code=code)
        chosen = None if select is None else sorted(map(TestId, select))
        waits = self.whole_suite_is_wanted and not (options.before_suite or options.model_test)
        if waits and not (self.profile and self._can_run_offline):
            if not self._suite_has_ended:
                self._trees.prepare(snapshot)
            self.suite()  # it shows how long the tests take, and whether they use a service
        elif waits and not self._shares_nothing:
            start(self.suite).add_done_callback(lambda _: self._suite_has_begun.set())
            self._suite_has_begun.wait()
        return self._result(snapshot, chosen, options)

    def _key(self, snapshot: Snapshot, chosen: list[TestId] | None, options: RunOptions) -> str:
        return digest("tests", self._executor.fingerprint, snapshot.id, chosen, asdict(options))

    def _result(
        self, snapshot: Snapshot, chosen: list[TestId] | None, options: RunOptions
    ) -> TestRun:
        key = self._key(snapshot, chosen, options)
        return self._remembered(key, lambda: self._run(snapshot, chosen, options))

    def _remembered(self, key: str, compute: Callable[[], TestRun]) -> TestRun:
        def is_kept(run: TestRun) -> bool:
            # A failure may be the machine's fault. If it were cached for the base, it would excuse
            # the same failure in a later change.
            return not run.problem and not run.failed

        return self._runs.get(
            key, lambda: self._host.cache.remember(key, TestRun, compute, keep=is_kept)
        )

    @property
    def measures_lines(self) -> bool:
        policy = self._policy.integrity
        return policy.enabled and (policy.coverage or policy.mutation_seconds > 0)

    @cached_property
    def _line_observer(self) -> dict[str, dict[str, object]]:
        policy = self._policy.integrity
        if not self.measures_lines:
            return {}
        places: dict[str, dict[str, int]] = defaultdict(dict)
        for number, statement in enumerate(self.changed_statements):
            places[statement.path][f"{statement.node.lineno}:{statement.node.col_offset}"] = number
        settings = {"places": dict(places), "every_test": bool(policy.mutation_seconds)}
        return {"demur_lines": settings} if places else {}

    def _run(self, snapshot: Snapshot, select: list[TestId] | None, options: RunOptions) -> TestRun:
        if not self.runner.is_installed():
            cause = f"{self.runner.name} is not installed for {self._executor.python.executable}"
            fix = "install the project's test dependencies there, or give --python another"
            raise StepError(cause, fix)
        if not self._launcher.gets_grants(options):
            return self._in_fresh_tree(snapshot, select, options, network=False)
        is_suite = snapshot is self._change.head and select is None
        network = self._policy.tests.network
        turn = self._host, snapshot.repository, self._policy.limits.check_seconds
        if self._shares_nothing and not is_suite:
            # With no network it cannot disturb another run. If that may have changed a result,
            # the run is repeated in its turn.
            run = self._in_fresh_tree(snapshot, select, options, network=False)
            spawned = any(access.what == "program" for access in run.accesses)
            all_passed = len(run.passed) == len(run.results) and not run.problem
            is_unaffected = all_passed or not spawned or run.left_network_alone
            if not run.uses_services and (is_unaffected or run.hung):
                return run
        elif self._can_run_offline and not (is_suite or self._network_was_missed):
            with exclusive(*turn, wait=False) as has_turn:
                if has_turn:
                    return self._in_fresh_tree(snapshot, select, options, network)
            # Some of the suite uses a service, but these tests may not. Trying beats waiting.
            run = self._in_fresh_tree(snapshot, select, options, network=False, may_stall=True)
            if run.left_network_alone:
                return run
            # That some test in the whole suite needs it says little about a few of them.
            self._network_was_missed |= select is not None
        with exclusive(*turn):
            if is_suite:
                self._suite_has_begun.set()
            return self._in_fresh_tree(snapshot, select, options, network)

    @property
    def _can_run_offline(self) -> bool:
        """Whether a run without the network is cut off from everything that another run has."""
        shares = self._policy.tests.build or self._executor.mounts.has_socket
        return bool(self._host.sandbox) and not shares

    @property
    def _shares_nothing(self) -> bool:
        return self._can_run_offline and self.profile is not None and not self.profile.uses_services

    def _in_fresh_tree(
        self,
        snapshot: Snapshot,
        select: list[TestId] | None,
        options: RunOptions,
        network: bool,
        may_stall: bool = False,
    ) -> TestRun:
        """With `may_stall`, the tests could be waiting for a service, so they get a deadline."""
        is_head = snapshot is self._change.head
        is_suite = is_head and select is None
        has_deadline = may_stall or (self.profile and not (is_head or options.model_test))

        def watch(log: EventLog) -> float | None:
            if is_suite:
                self.on_progress(len(log.results), len(log.collected))
            return self._passed_deadline(log) if has_deadline else None

        return self._launcher.run(
            self.runner,
            snapshot,
            select,
            options,
            network=network,
            watch=watch,
            on_start=self.on_start,
            is_suite=is_suite,
        )

    def _passed_deadline(self, log: EventLog) -> float | None:
        limit: float = UNKNOWN_TEST_SECONDS
        if self.profile:
            limit = self.profile.patience(known_test=log.last_started in self._timed)
        return limit if log.waiting > limit else None

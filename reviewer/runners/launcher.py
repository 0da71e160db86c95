"""One run of a test runner in a fresh tree."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial

from reviewer.change import Snapshot
from reviewer.errors import StepError
from reviewer.execution import Executor, Host, Tree, Trees
from reviewer.execution.bytecode import Bytecode
from reviewer.execution.interpreter import PLUGINS
from reviewer.execution.roots import own_names
from reviewer.policy import Policy
from reviewer.runners.events import EventLog
from reviewer.runners.ids import TestId
from reviewer.runners.results import TestRun
from reviewer.runners.runner import Runner, RunOptions
from reviewer.util.parallel import start
from reviewer.util.text import trim


class Launcher:
    def __init__(self, host: Host, policy: Policy, trees: Trees, executor: Executor) -> None:
        self._policy, self._trees, self._executor = policy, trees, executor
        self._bytecode = Bytecode(host, trees, executor)

    def gets_grants(self, options: RunOptions) -> bool:
        return self._policy.tests.share_with_proofs or not (options.confined or options.model_test)

    def run(
        self,
        runner: Runner,
        snapshot: Snapshot,
        select: Sequence[TestId] | None,
        options: RunOptions,
        *,
        network: bool,
        watch: Callable[[EventLog], float | None],
        on_start: Callable[[], object] = lambda: None,
        is_suite: bool = False,
    ) -> TestRun:
        """`watch` is called often. To end the run, it returns the limit that has been passed."""
        executor, policy, granted = self._executor, self._policy, self.gets_grants(options)
        confined = options.confined or bool(options.model_test)
        with ExitStack() as cleanup:
            tree = self._trees.fresh(snapshot)
            cleanup.callback(self._trees.discard, tree)
            self._bytecode.restore(tree)
            self._build(tree, granted)
            log = cleanup.enter_context(closing(EventLog(executor, tree)))
            if is_suite:
                compile_imports = cleanup.callback(partial(self._bytecode.update, tree))
                # Most imports are done by then, and can be compiled while the tests run.
                log.on_collected = lambda: cleanup.callback(start(compile_imports).result)

            def read_and_watch() -> float | None:
                log.read()
                return watch(log)

            job = self._job(tree, log, select, options)
            command, variables = executor.launcher(tree, executor.python, runner.module, job)
            on_start()
            process = executor.run(
                tree,
                [*command, *runner.arguments(options)],
                env=variables,
                pass_env=policy.tests.env if granted else (),
                grants=granted,
                network=network,
                seconds=options.seconds,
                memory_mb=policy.limits.proof_memory_mb if confined else None,
                readable=[options.libraries] if options.libraries else [],
                watch=read_and_watch,
            )
            return log.finish(runner, process).replace(granted=granted)

    def _build(self, tree: Tree, granted: bool) -> None:
        tests = self._policy.tests
        if tests.build:
            built = self._executor.run(
                tree,
                tests.build,
                pass_env=tests.env if granted else (),
                network=tests.network,
                grants=granted,
            )
            if built.code != 0:
                output = trim(self._executor.tidy(built.output), 2000)
                raise StepError(f"tests.build {built.ending}: {output}")

    def _job(
        self, tree: Tree, log: EventLog, select: Sequence[TestId] | None, options: RunOptions
    ) -> dict[str, object]:
        """What the runner's plugin is told."""
        executor, folder = self._executor, self._executor.folder
        libraries = [str(options.libraries)] if options.libraries else []
        return {
            "events": str(log.path),
            "choice": str(log.choice_path) if options.waits_for_choice else None,
            "select": None if select is None else [test.relative_to(folder) for test in select],
            "exclude": [test.relative_to(folder) for test in options.exclude],
            "order": [test.relative_to(folder) for test in options.order],
            "model_test": options.model_test and TestId(options.model_test).relative_to(folder),
            "shard": options.shard,
            "path": [*executor.import_path(tree), *libraries],
            "names": own_names(tree.snapshot, tree.roots),
            "allowed": [str(path) for path in (PLUGINS, *executor.python.prefixes)],
            "observers": {"demur_access": {}, **options.observers},
        }

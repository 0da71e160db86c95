"""What all the projects in one review share on this machine."""

import sys
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from reviewer.execution.interpreter import Interpreter, describe
from reviewer.execution.process import Processes
from reviewer.execution.sandbox import Sandbox
from reviewer.execution.tree_pool import TreePool
from reviewer.util.cache import Cache


@dataclass(frozen=True)
class Host:
    checkout: Path
    sandbox: Sandbox
    cache: Cache
    processes: Processes
    scratch: Path
    tree_pool: TreePool = field(init=False)

    def __post_init__(self) -> None:
        pool = TreePool(self.scratch, sandboxed=bool(self.sandbox), use_cache=self.cache.enabled)
        object.__setattr__(self, "tree_pool", pool)

    @cached_property
    def python(self) -> Interpreter:
        """Demur's own interpreter, which has the tools that a project may lack."""
        return describe(sys.executable, self.checkout)

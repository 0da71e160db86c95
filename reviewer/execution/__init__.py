"""The one place that starts the project's code: trees, environment, limits and sandbox."""

from reviewer.execution.environment import Environment
from reviewer.execution.executor import Executor
from reviewer.execution.host import Host
from reviewer.execution.process import ProcessResult
from reviewer.execution.trees import Tree, Trees

__all__ = ["Environment", "Executor", "Host", "ProcessResult", "Tree", "Trees"]

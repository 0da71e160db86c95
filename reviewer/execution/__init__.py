"""The one place that starts the project's code: environment, limits and sandbox."""

from reviewer.execution.process import Ran
from reviewer.execution.suite import SuiteRun, TestResult, prepare, run_pytest, run_suite
from reviewer.execution.workspace import Tree, Workspace

__all__ = [
    "Ran",
    "SuiteRun",
    "TestResult",
    "Tree",
    "Workspace",
    "prepare",
    "run_pytest",
    "run_suite",
]

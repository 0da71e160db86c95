"""The linters and type checkers that Demur can run on Python."""

from functools import partial

from reviewer.checks.tools.job import Tool
from reviewer.languages.python.tools.install import install_tool
from reviewer.languages.python.tools.linters import run_flake8, run_pylint, run_ruff
from reviewer.languages.python.tools.mypy import run_mypy
from reviewer.languages.python.tools.programs import find_program
from reviewer.languages.python.tools.pyright import run_pyright, run_ty
from reviewer.languages.python.tools.rating import rate

_tool = partial(Tool, find=find_program, install=install_tool, rate=rate)
_PYRIGHT_SETTINGS = {"pyrightconfig.json": (), "pyproject.toml": ("tool", "pyright")}
_PYRIGHT_FLAGS = (
    ("--project", "-p"),
    "--warnings|--skipunannotated",
    "--level|--python(version|platform)",
)

RUFF = _tool(
    "ruff",
    "lint",
    {".ruff.toml": (), "ruff.toml": (), "pyproject.toml": ("tool", "ruff")},
    settings_flags=("--config",),
    switches="--(no-)?preview|--isolated",
    options="--(extend-)?(select|ignore|exclude|per-file-ignores)|--target-version|--line-length",
    suppression="# noqa: {rule}",
    subcommand="check",
    run=run_ruff,
    finds_settings_by_file=True,
)
FLAKE8 = _tool(
    "flake8",
    "lint",
    {"setup.cfg": ("flake8",), "tox.ini": ("flake8",), ".flake8": ()},
    settings_flags=("--config",),
    switches="--isolated",
    options=r"--(extend-)?(select|ignore|exclude)|--per-file-ignores|--builtins|--max-[\w-]+",
    suppression="# noqa: {rule}",
    also_reads={"pyproject.toml": ("tool", "flake8")},  # through a plugin
    run=run_flake8,
)
PYLINT = _tool(
    "pylint",
    "lint",
    {
        **dict.fromkeys(("pylintrc", "pylintrc.toml", ".pylintrc", ".pylintrc.toml"), ()),
        "pyproject.toml": ("tool", "pylint"),
        **dict.fromkeys(("setup.cfg", "tox.ini"), ("pylint",)),
    },
    settings_flags=("--rcfile",),
    switches="-E|--errors-only",
    options=r"-[de]|--(disable|enable|load-plugins|fail-under|fail-on|(ignore|max-|django-)[\w-]*)",
    suppression="# pylint: disable={rule}",
    run=run_pylint,
    needs_targets=True,
)
MYPY = _tool(
    "mypy",
    "types",
    {"mypy.ini": (), ".mypy.ini": (), "pyproject.toml": ("tool", "mypy"), "setup.cfg": ("mypy",)},
    settings_flags=("--config-file", "--config"),
    switches=(
        r"--(no-)?(strict|(dis)?allow|warn|check|implicit|explicit|namespace|ignore-missing"
        r"|scripts-are|extra-checks|local-partial|follow-untyped)[\w-]*"
    ),
    options=(
        "-[pm]|--(package|module|exclude|python-version|platform|follow-imports"
        "|(en|dis)able-error-code|always-(true|false))"
    ),
    suppression="# type: ignore[{rule}]",
    run=run_mypy,
    files_setting="files",
    hook_arguments={"mirrors-mypy": ["--ignore-missing-imports", "--scripts-are-modules"]},
    needs_targets=True,
)
PYRIGHT = _tool(
    "pyright",
    "types",
    _PYRIGHT_SETTINGS,
    *_PYRIGHT_FLAGS,
    suppression="# pyright: ignore[{rule}]",
    run=run_pyright,
    files_setting="include",
    gives_way_to="basedpyright",
)
BASEDPYRIGHT = _tool(
    "basedpyright",
    "types",
    {"pyproject.toml": ("tool", "basedpyright")},
    *_PYRIGHT_FLAGS,
    suppression="# pyright: ignore[{rule}]",
    also_reads={**_PYRIGHT_SETTINGS, ".basedpyright/baseline.json": ()},
    run=run_pyright,
    files_setting="include",
)
TY = _tool(
    "ty",
    "types",
    {"ty.toml": (), "pyproject.toml": ("tool", "ty")},
    settings_flags=("--config-file",),
    switches="--error-on-warning|--exit-zero-on-warning",
    options="--(error|warn|ignore|exclude|python-version|python-platform)",
    suppression="# ty: ignore[{rule}]",
    run=run_ty,
    files_setting="include",
    subcommand="check",
)

TOOLS = (RUFF, FLAKE8, PYLINT, MYPY, PYRIGHT, BASEDPYRIGHT, TY)

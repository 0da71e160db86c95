"""Where Python finds the modules that a file imports."""

import ast
import posixpath
from collections.abc import Iterable, Iterator
from pathlib import Path

from reviewer.change import Snapshot
from reviewer.change.kinds import is_python
from reviewer.languages.python.environment.interpreter import Interpreter
from reviewer.languages.python.file_names import is_named_as_test
from reviewer.languages.python.nodes import last_name
from reviewer.util.paths import join, prefix_of

Import = ast.Import | ast.ImportFrom
_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError"}


def package_root(snapshot: Snapshot, path: str) -> tuple[str, str]:
    """The folder above a module's outermost package, and that package's (or module's) name."""
    folder, name = posixpath.split(path)
    while folder and f"{folder}/__init__.py" in snapshot:
        folder, name = posixpath.split(folder)
    return folder or ".", name.split(".")[0]


def import_roots(
    snapshot: Snapshot,
    project: str,
    python: Interpreter,
    checkout: Path,
    changed: Iterable[str],
    search_path: Iterable[Path],
) -> list[str]:
    """Relative to the tree, in the order in which Python should try them."""
    roots = [
        folder.resolve().relative_to(checkout).as_posix()
        for folder in (*search_path, *python.path)
        if folder not in python.libraries and folder.resolve().is_relative_to(checkout)
    ]
    source = posixpath.normpath(f"{project}/src")
    if f"{source}/__init__.py" not in snapshot and snapshot.files_in(f"{source}/"):
        roots.append(source)
    roots.append(project)
    for path in filter(is_python, changed):
        root, name = package_root(snapshot, path)
        if name in python.copied:
            roots.append(root)
    return list(dict.fromkeys(roots))


def own_names(snapshot: Snapshot, roots: Iterable[str]) -> list[str]:
    """The top-level packages and modules that the tree provides."""
    prefixes = map(prefix_of, roots)
    names = set()
    for prefix in prefixes:
        inside = snapshot.files_in(prefix)
        for path in (p for p in inside if p.endswith("/__init__.py") or p.rfind("/") < len(prefix)):
            name = path.removeprefix(prefix).removesuffix(".py").removesuffix("/__init__")
            is_test = is_named_as_test(path) or name in ("test", "tests", "testing", "conftest")
            if name.isidentifier() and is_python(path) and not is_test:
                names.add(name)
    # Python gives these names to the running program and to packages. No import finds them by path.
    return sorted(names - {"__main__", "__init__"})


def imported_stems(side: Snapshot, path: str, node: Import, project: str) -> Iterator[str]:
    """Each place where a module that a statement imports could lie, as a path with no ending."""
    roots = {project, f"{project}/src", package_root(side, path)[0]}
    names = [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        names = [f"{node.module or ''}.{name}".strip(".") for name in ("", *names)]
        roots = {path + "/.." * node.level} if node.level else roots
    return (join(root, name.replace(".", "/")) for name in filter(None, names) for root in roots)


def required_imports(node: ast.AST) -> Iterator[Import]:
    """Without the imports that the code is ready to do without, such as `local_settings`."""
    if isinstance(node, Import):
        yield node
    elif not isinstance(node, ast.expr):
        optional = _guarded(node)
        for child in ast.iter_child_nodes(node):
            if child not in optional:
                yield from required_imports(child)


def top_names(node: Import) -> list[str]:
    """`a` for `import a.b`. A relative import has none."""
    if isinstance(node, ast.Import):
        return [alias.name.partition(".")[0] for alias in node.names]
    return [node.module.partition(".")[0]] if node.module and not node.level else []


def _guarded(node: ast.AST) -> list[ast.stmt]:
    """The statements of a block in which a missing module does no harm."""
    match node:
        case ast.If(test, body) if last_name(test) == "TYPE_CHECKING":
            return body
        case ast.With(items, body) if _names_import_error(item.context_expr for item in items):
            return body
        case ast.Try(body, handlers):
            quiet = [handler for handler in handlers if not isinstance(handler.body[-1], ast.Raise)]
            catches_all = any(h.type is None or last_name(h.type) == "Exception" for h in quiet)
            return (
                body if catches_all or _names_import_error(h.type for h in quiet if h.type) else []
            )
    return []


def _names_import_error(nodes: Iterable[ast.expr]) -> bool:
    parts = (part for node in nodes for part in ast.walk(node))
    return any(isinstance(part, ast.Name) and part.id in _IMPORT_ERRORS for part in parts)

"""The C, Cython and Rust sources that a Python project's build compiles."""

import re
from collections.abc import Iterable

from reviewer.change import Change
from reviewer.change.kinds import is_native
from reviewer.util.paths import folder_of, is_inside, join

_BUILD_FILES = ("setup.py", "pyproject.toml", "build.py", "hatch_build.py", "pdm_build.py")
_COMPILES = re.compile(
    r"ext[-_]modules|cffi_modules|cythonize|maturin|scikit.build|skbuild|meson|setuptools.rust"
)


def compiled_sources(change: Change, folder: str, paths: Iterable[str]) -> list[str]:
    """Those of `paths` that the tests would see only after a build.

    A test that compiles a file itself gets the tree's version, and needs no build.
    """
    if not (native := list(filter(is_native, paths))):
        return []
    sides = (change.base, change.head)
    build = "".join(side.text(join(folder, name)) or "" for side in sides for name in _BUILD_FILES)
    libraries = [p for p in change.store.ignored if p.endswith((".so", ".dylib"))]
    if not (_COMPILES.search(build) or any(is_inside(path, folder) for path in libraries)):
        return []
    return [
        path
        for path in native
        if not re.search(r"(^|/)(docs?|examples?)/", path) or folder_of(path) in build
    ]

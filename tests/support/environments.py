"""A project's own virtual environment, made without a package index."""

import importlib.util
import shutil
import sysconfig
import venv
import zipfile
from pathlib import Path

_PYTEST = ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py")


def site_packages(python):
    return Path(sysconfig.get_path("purelib", vars={"base": python.parent.parent}))


def make_environment(folder, *, with_pytest=True):
    """It has pytest, and neither ruff nor mypy."""
    venv.create(folder, symlinks=True)
    python = folder / "bin/python"
    for name in _PYTEST if with_pytest else ():
        origin = Path(importlib.util.find_spec(name).origin)
        if origin.name == "__init__.py":
            shutil.copytree(origin.parent, site_packages(python) / name)
        else:
            shutil.copy2(origin, site_packages(python))
    return python


def install_finder(python, mapping):
    """An editable install of the kind that setuptools makes for `package-dir`."""
    (site_packages(python) / "__editable__.shop.pth").write_text("import __editable___shop\n")
    (site_packages(python) / "__editable___shop.py").write_text(
        f"""\
import sys
from importlib.util import spec_from_file_location

MAPPING = {mapping!r}


class Finder:
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return spec_from_file_location(name, MAPPING[name] + "/__init__.py")


sys.meta_path.append(Finder)
"""
    )


def install_package(python, name, version, module=None):
    """A package with one empty module, and the metadata that pip would write."""
    module = module or name.replace("-", "_")
    info = site_packages(python) / f"{name.replace('-', '_')}-{version}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (info / "RECORD").write_text(f"{module}.py,,\n")
    (site_packages(python) / f"{module}.py").write_text("")


def make_wheel(folder, name, version, code, *, script=False):
    """A wheel of one module. With `script`, its `main` is a program of the same name."""
    folder.mkdir(exist_ok=True)
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", code)
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        if script:
            wheel.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{name} = {name}:main\n")
        wheel.writestr(f"{info}/RECORD", "")

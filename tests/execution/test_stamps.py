"""A cached result is used only while the environment's files are as they were."""

import pytest

from reviewer.util.stamps import stamp


@pytest.fixture
def library(tmp_path):
    (tmp_path / "library/deep").mkdir(parents=True)
    (tmp_path / "library/deep/loop").symlink_to(tmp_path / "library")
    (tmp_path / "library/deep/linked.py").symlink_to(tmp_path / "target.py")
    (tmp_path / "target.py").write_text("1")
    return tmp_path / "library"


def test_a_stamp_follows_links_and_ignores_bytecode(library):
    before = stamp(library)
    (library / "__pycache__").mkdir()
    assert stamp(library) == before
    (library.parent / "target.py").write_text("22")
    assert stamp(library) != before

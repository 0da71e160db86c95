"""Every write in a user's tree or state. A write that fails leaves the files as they were."""

import os
import shutil
import stat
import uuid
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path


def write_whole(path: Path, data: bytes) -> None:
    write_all({path: data})


def write_all(files: Mapping[Path, bytes]) -> None:
    """Write all of the files or none. Raises an `OSError` that says what became of them.

    A file keeps its mode and owner, and a link to the file stays a link.
    """
    contents = {Path(os.path.realpath(path)): data for path, data in files.items()}
    drafts: dict[Path, Path] = {}
    originals: dict[Path, Path] = {}
    with ExitStack() as cleanup:
        try:
            for path, data in contents.items():
                _make_folders(path.parent, cleanup)
                drafts[path] = _draft(path, data, cleanup)
                if len(contents) > 1 and path.exists():
                    originals[path] = _draft(path, path.read_bytes(), cleanup)
            for path, draft in drafts.items():
                draft.replace(path)
        except BaseException as error:
            # A draft that is gone has replaced its file.
            written = [p for p, draft in drafts.items() if not os.path.lexists(draft)]
            stuck = [p for p in written if len(contents) > 1 and not _undo(p, originals.get(p))]
            if not isinstance(error, OSError):
                raise
            outcome = "nothing was written"
            if stuck:
                cleanup.pop_all()
                kept = (f"{p} (the original is {originals.get(p, 'no file')})" for p in stuck)
                outcome = f"these were written and could not be put back: {', '.join(kept)}"
            raise OSError(f"cannot write {path}: {error.strerror}; {outcome}") from error


def _make_folders(folder: Path, cleanup: ExitStack) -> None:
    """A new folder is removed again if it stays empty."""
    for missing in reversed([f for f in (folder, *folder.parents) if not f.exists()]):
        missing.mkdir(exist_ok=True)
        cleanup.callback(_remove, missing)


def _draft(path: Path, data: bytes, cleanup: ExitStack) -> Path:
    """A new file beside `path`, ready to be renamed to `path`."""
    draft, old = path.with_name(f".{uuid.uuid4().hex}.part"), path.stat() if path.exists() else None
    if old and not stat.S_ISREG(old.st_mode):
        raise OSError(0, "it is not a regular file")
    cleanup.callback(_remove, draft)
    draft.touch(0o600 if old else 0o666, exist_ok=False)
    with draft.open("wb") as file:
        file.write(data)
        if old:
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave neither version
    if old:
        with suppress(PermissionError):  # only root can give a file to another user
            os.chown(draft, old.st_uid, old.st_gid)
        shutil.copymode(path, draft)
    return draft


def _undo(path: Path, original: Path | None) -> bool:
    with suppress(OSError):
        original.replace(path) if original else path.unlink()
        return True
    return False


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.rmdir() if path.is_dir() else path.unlink()

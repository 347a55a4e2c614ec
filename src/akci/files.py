"""Writing a file so that a reader sees the old content or the new, never a part."""

import os
import shutil
import uuid
from pathlib import Path


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace the file at `path`, keeping its permissions. Text is written as UTF-8."""
    data = content.encode() if isinstance(content, str) else content
    if Path(path).is_char_device() or Path(path).is_fifo():
        Path(path).write_bytes(data)
        return
    target = Path(path).resolve()
    draft = target.parent / f".akci-{uuid.uuid4().hex}.tmp"
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        # The caller has never heard of the draft, so the error names their path.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()

"""A survey export that an admin sends."""

import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.requests import Request

from armwise.errors import DataError
from armwise.live.refusals import BadValueError
from armwise.server.fields import body_of, is_multipart, multipart

MAX_IMPORT_BYTES = 200_000_000


@asynccontextmanager
async def uploaded(request: Request) -> AsyncIterator[Path]:
    """The upload as a temporary file, whose folder no message names."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            save = _save_form if is_multipart(request) else _save_body
            file = await save(request, Path(folder))
            try:
                yield file
            except DataError as error:
                raise DataError(str(error).replace(str(file), file.name)) from None
    except OSError as error:
        raise DataError(f"The server cannot hold the upload: {error.strerror}.") from None


async def _save_body(request: Request, folder: Path) -> Path:
    with (file := folder / "upload.csv").open("wb") as saved:
        async for chunk in body_of(request, MAX_IMPORT_BYTES):
            saved.write(chunk)
    return file


async def _save_form(request: Request, folder: Path) -> Path:
    """Of the sender's name for the file, only a plain ending is kept, which tells its kind."""
    form = await multipart(request, MAX_IMPORT_BYTES, files=1)
    try:
        if not isinstance(sent := form.get("file"), UploadFile):
            raise BadValueError('Send the survey export as a file in the form field "file".')
        ending = (sent.filename or "").rpartition(".")[2]
        is_plain = ending.isascii() and ending.isalnum() and len(ending) <= 5
        with (file := folder / f"upload.{ending if is_plain else 'csv'}").open("wb") as saved:
            await run_in_threadpool(shutil.copyfileobj, sent.file, saved)
        return file
    finally:
        await form.close()

"""Receives a dropped file. A browser gives its name and content but not its path, so it is copied beside the recipe."""

import filecmp
from pathlib import Path, PureWindowsPath

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse

from ladle.errors import LadleError
from ladle.studio.document import find_unused_path
from ladle.system_errors import translate_system_errors
from ladle.temporary_names import generate_temporary_name


async def receive_upload(directory: Path, request: Request) -> JSONResponse:
    """Store the body in `directory` and respond with its file name. No file is replaced, and an equal one is reused."""
    name = request.query_params.get("name", "")
    if not name or name.startswith(".") or name != PureWindowsPath(name).name or not name.isprintable():
        return JSONResponse({"error": f"The file name {name!r} is invalid: it is hidden, or is a path."}, 400)
    path, staged_path = directory / name, directory / generate_temporary_name(".upload")
    try:
        with translate_system_errors():
            with staged_path.open("xb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
            is_copied = not (path.is_file() and await run_in_threadpool(filecmp.cmp, path, staged_path, shallow=False))
            if is_copied:
                path = staged_path.rename(find_unused_path(path))
    except LadleError as error:
        return JSONResponse({"error": error.cause}, 500)
    finally:
        staged_path.unlink(missing_ok=True)
    return JSONResponse({"name": path.name, "isCopied": is_copied})

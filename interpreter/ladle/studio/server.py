"""Starts the server, and runs its jobs until Ctrl-C."""

import asyncio
import signal
import socket
import sys
import webbrowser
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Thread

import uvicorn
from fastapi import FastAPI
from nicegui import app, ui

from ladle.authoring.preload import import_step_modules
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import escape_control_characters
from ladle.runtime.settings import Settings
from ladle.studio.backend import Backend
from ladle.studio.document import RECOVERY_SUFFIX, RecipeDocument
from ladle.studio.guard import LOOPBACK_ADDRESS, AccessGuard, generate_token
from ladle.studio.ui.context import Studio
from ladle.studio.ui.page import StudioPage
from ladle.studio.uploads import receive_upload
from ladle.studio.worker import JobCancelledError, Worker
from ladle.system_errors import translate_system_errors

_DEFAULT_RECIPE_NAME = "untitled.recipe"
_FILE_POLL_SECONDS = 0.3
_RECOVERY_INTERVAL_SECONDS = 5
_RECONNECT_TIMEOUT_SECONDS = 60
_SHUTDOWN_TIMEOUT_SECONDS = 5


def run_studio(path: Path | None, settings: Settings, port: int, opens_browser: bool) -> None:
    """Serve the recipe `path` on `port`, which is any free one if 0. The default is the directory's latest recipe."""
    document = RecipeDocument(path or _find_default_recipe())
    if not document.path.parent.is_dir():
        raise LadleError(f"There is no directory {document.path.parent}.", code=ErrorCode.FILE_NOT_FOUND)
    worker = Worker()
    backend = Backend(document.path, settings, partial(setattr, worker, "label"))
    listener, token, launch_token = _open_listener(port), generate_token(), generate_token()
    port = listener.getsockname()[1]
    guard = AccessGuard(_create_application(Studio(document, worker, backend), token), port, token, launch_token)
    server = uvicorn.Server(uvicorn.Config(guard, log_level="error", proxy_headers=False, timeout_graceful_shutdown=1))
    server_thread = Thread(target=server.run, args=([listener],), daemon=True)
    _install_signal_handlers()
    try:
        server_thread.start()
        print(f"http://{LOOPBACK_ADDRESS}:{port}/{token}/", flush=True)
        _write_status(f"The studio for {document.path.name} is at this address. Ctrl-C stops it.")
        if opens_browser:
            launch_url = f"http://{LOOPBACK_ADDRESS}:{port}/{launch_token}/"
            Thread(target=webbrowser.open, args=(launch_url,), daemon=True).start()
        import_step_modules()
        worker.process_jobs(on_idle=backend.close_if_idle, on_cancel=backend.close)
    except KeyboardInterrupt:
        pass
    finally:
        server.should_exit = True
        try:
            recovery_path = document.write_recovery_file()
        finally:
            backend.close()
            server_thread.join(_SHUTDOWN_TIMEOUT_SECONDS)
    if recovery_path:
        _write_status(f"Your unsaved edits are in {recovery_path.name}, and return when the studio starts again.")


def _find_default_recipe() -> Path:
    """Return the recipe that was edited last, which may exist only as a recovery file."""
    paths = [*Path().glob("*.recipe"), *Path().glob(f"*.recipe{RECOVERY_SUFFIX}")]
    latest_path = max(paths, key=lambda path: path.lstat().st_mtime, default=Path(_DEFAULT_RECIPE_NAME))
    return Path(latest_path.name.removesuffix(RECOVERY_SUFFIX))


def _open_listener(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK_ADDRESS, port))
    except (OSError, OverflowError) as error:
        cause = f"The port {port} is not available: {error}"
        raise LadleError(cause, "Leave out --port, to use a free one.", code=ErrorCode.INVALID_ARGUMENT) from None


def _create_application(studio: Studio, token: str) -> FastAPI:
    @ui.page("/")
    def build_page() -> None:
        StudioPage(studio)

    async def watch_file() -> None:
        while True:
            await asyncio.sleep(_FILE_POLL_SECONDS)
            with suppress(LadleError), translate_system_errors():  # Saving reports an unreadable file.
                studio.document.check_file()

    async def update_recovery_file() -> None:
        """A crash or a power failure skips the write at exit."""
        document, written_text = studio.document, studio.document.text
        while True:
            await asyncio.sleep(_RECOVERY_INTERVAL_SECONDS)
            if document.text != written_text:
                with suppress(OSError):  # The write at exit reports it.
                    document.write_recovery_file()
                    written_text = document.text

    async def warm_preview() -> None:
        """Compute while the browser starts. The first tab reuses the results, and reports any error."""
        document = studio.document
        with suppress(LadleError, JobCancelledError):
            await studio.worker.submit(
                partial(studio.backend.preview_recipe, document.text, None, lambda: bool(document.listeners))
            )

    app.on_startup(watch_file)
    app.on_startup(update_recovery_file)
    app.on_startup(warm_preview)
    application = FastAPI(openapi_url=None)
    application.add_route(f"/{token}/upload", partial(receive_upload, studio.document.path.parent), ["PUT"])
    ui.run_with(
        application,
        mount_path=f"/{token}",
        title="Ladle studio",
        favicon="🥄",
        language="en-US",
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=_RECONNECT_TIMEOUT_SECONDS,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    return application


def _install_signal_handlers() -> None:
    """Stop in order on each signal. A background process starts with SIGINT ignored, which would disable Cancel."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)


def _write_status(line: str) -> None:
    print(escape_control_characters(line), file=sys.stderr, flush=True)

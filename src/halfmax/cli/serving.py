"""Running `serve`: what is printed, and the browser."""

import sys
import threading
import webbrowser
from pathlib import Path

from halfmax.web.server import serve


def serve_folder(folder: Path, port: int | None, *, opens_browser: bool) -> None:
    def announce(address: str) -> None:
        print(f"Studies are kept in {folder.resolve()}. To stop, press Ctrl-C. halfmax is at:", file=sys.stderr)
        print(address, flush=True)
        if opens_browser:
            # Some browsers don't return until they are closed.
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    serve(folder, port, announce)

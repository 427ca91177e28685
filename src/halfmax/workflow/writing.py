"""Writing a folder of files so that nothing that halfmax didn't write is ever replaced.

A manifest holds a hash of each file written. A file is ours to replace only while it still has that hash.
"""

import hashlib
import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from halfmax.errors import InputError
from halfmax.system import try_writing_in

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MANIFEST = ".halfmax.json"
_LOCK = ".halfmax.lock"
_ELSEWHERE = "Choose another folder with --out."


def plain_name(text: str) -> str:
    """For a folder, on any system."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:40]


def unused_name(path: Path, is_wanted: Callable[[Path], bool] = lambda _: False) -> Path:
    """`path`, or with the lowest number that keeps every earlier result, unless one of those `is_wanted`."""
    numbered = (path.with_name(f"{path.name}-{number}") for number in range(2, 1_000_000))
    return next(each for each in chain([path], numbered) if not each.exists() or is_wanted(each))


def check_writable(folder: Path, names: Collection[str], inputs: Collection[Path] = ()) -> None:
    """Refuse now, and not after a long fit, what `write_folder` would refuse."""
    with reporting_errors(folder):
        existing = next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())
        if not existing.is_dir():
            raise InputError(f"{existing} is not a folder. {_ELSEWHERE}")
        try_writing_in(existing)
        ours = _read_manifest(folder)[0]
        for name in names:
            path = folder / name
            if path.exists() and any(path.samefile(source) for source in inputs):
                raise InputError(f"{path} is an input of this run, and would be overwritten. {_ELSEWHERE}")
            if os.path.lexists(path) and _hash(path) not in ours.get(name, ()):
                raise InputError(f"{path} exists, and halfmax didn't write it or it has been changed. {_ELSEWHERE}")


def write_folder(
    folder: Path, fill: Callable[[Path], None], inputs: Collection[Path] = (), *, scratch_in: Path | None = None
) -> None:
    """Let `fill` write into a scratch folder, then move its files in, and remove those of an earlier result."""
    with reporting_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=scratch_in or folder, prefix=".halfmax-") as scratch_name:
            scratch = Path(scratch_name)
            fill(scratch)
            new = {path.relative_to(scratch).as_posix(): _hash(path) for path in scratch.rglob("*") if path.is_file()}
            with FileLock(folder / _LOCK):
                check_writable(folder, new, inputs)
                old = _read_manifest(folder)[0]
                # If we are killed midway, both sets of files are known as ours, and the folder as unfinished.
                both = {name: [*old.get(name, []), *([new[name]] if name in new else [])] for name in {**old, **new}}
                _write_manifest(folder, scratch, both, finished=False)
                for name in new:
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    os.replace(scratch / name, folder / name)
                _remove(folder, {name: hashes for name, hashes in old.items() if name not in new}, inputs)
                _write_manifest(folder, scratch, {name: [digest] for name, digest in new.items()}, finished=True)


def write_file(path: Path, content: bytes, is_ours: Callable[[bytes], bool]) -> None:
    """Write one file whole or not at all. An existing one is replaced only if it `is_ours`."""
    with reporting_errors(path):
        if path.exists() and not is_ours(path.read_bytes()):
            raise InputError(f"{path} exists, and halfmax didn't write it or it has changed. Choose another name.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".halfmax-") as scratch:
            (Path(scratch) / path.name).write_bytes(content)
            os.replace(Path(scratch) / path.name, path)


def write_report(path: Path, page: str) -> Path:
    write_file(
        path, page.encode(errors="replace"), lambda old: b'<meta name="generator" content="halfmax' in old[:1000]
    )
    return path


def write_figure(path: Path, figure: "Figure") -> Path:
    from halfmax.reporting.figures.style import MAKER, as_image

    kind = path.suffix.lower().removeprefix(".")
    if kind not in ("svg", "png", "pdf"):
        raise InputError(f"A figure can't be written as {path.name}. End the name in .svg, .png or .pdf.")
    write_file(path, as_image(figure, kind), lambda content: MAKER.encode() in content)
    return path


def is_finished(folder: Path) -> bool:
    return _read_manifest(folder)[1]


def _remove(folder: Path, files: dict[str, list[str]], inputs: Collection[Path]) -> None:
    for name, hashes in files.items():
        path = folder / name
        inside = path.resolve().is_relative_to(folder.resolve())
        if inside and _hash(path) in hashes and not any(path.samefile(source) for source in inputs):
            path.unlink()
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):
                    (folder / parent).rmdir()


def _hash(path: Path) -> str:
    return file_digest(path) if path.is_file() and not path.is_symlink() else "not a file"


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_manifest(folder: Path) -> tuple[dict[str, list[str]], bool]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        return dict(manifest["files"]), bool(manifest["finished"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}, True


def _write_manifest(folder: Path, scratch: Path, files: dict[str, list[str]], *, finished: bool) -> None:
    (scratch / MANIFEST).write_text(json.dumps({"finished": finished, "files": files}, indent=1), "utf-8")
    os.replace(scratch / MANIFEST, folder / MANIFEST)


@contextmanager
def reporting_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # Windows won't replace a file that Excel, say, has open.
        may_be_open = sys.platform == "win32" and isinstance(error, PermissionError)
        remedy = "Close any program that has it open, or choose" if may_be_open else "Choose"
        raise InputError(f"Can't write {path}: {error.strerror or error}. {remedy} another place.") from None

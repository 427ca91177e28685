"""Build a wheel, install it in a fresh environment outside the checkout, and use it as a stranger would.

Usage: wheel_check.py UV [PYTHON]
"""

import os
import re
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def check(holds: object, fault: str) -> None:
    if not holds:
        sys.exit(f"wheel check: {fault}")


def built(uv: Path, place: Path) -> Path:
    """The wheel is built from the source archive, so it tests that too."""
    subprocess.run([uv, "build", "--quiet", "--out-dir", place, ROOT], check=True)
    [wheel], [sources] = place.glob("*.whl"), place.glob("*.tar.gz")
    listed = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    known = set(subprocess.check_output(listed, cwd=ROOT, encoding="utf-8").split("\0"))
    with tarfile.open(sources) as archive:
        stray = {name.partition("/")[2] for name in archive.getnames()} - known - {"PKG-INFO"}
    check(not stray, f"the source archive holds {sorted(stray)}")
    with zipfile.ZipFile(wheel) as archive:
        lost = {name[4:] for name in known if name.startswith("src/")} - set(archive.namelist())
    check(not lost, f"the wheel lacks {sorted(lost)}")
    return wheel


def stamps(folder: Path) -> set[tuple[Path, int]]:
    return {(path, path.lstat().st_mtime_ns) for path in folder.rglob("*")}


def check_app(halfmax: Path) -> None:
    with subprocess.Popen([halfmax, "serve", "--no-browser"], stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            address = server.stdout.readline().strip()
            check(address, "the app didn't start")
            browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor)
            page = browser.open(address, timeout=60).read().decode()
            files = re.findall(r'"/(static/[^"]+)"', page)
            check(files, "the app's first page names no static file")
            for file in files:
                check(browser.open(address.partition("?")[0] + file, timeout=60).read(), f"{file} is empty")
        finally:
            server.terminate()
            # Its workers hold the same pipe until they have ended too.
            server.communicate(timeout=60)


def check_missing_extra(halfmax: Path) -> None:
    Path("two.csv").write_bytes(b"variant,substrate,rate\na,1,1\na,2,2\nb,1,1\nb,2,2\n")
    command = [halfmax, "fit", "two.csv", "--by", "variant", "--scheduler", "tcp://127.0.0.1:0"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    check(done.returncode == 2 and "pip install" in done.stderr, f"without dask it said: {done.stderr}")
    print(done.stderr)


def main(uv: Path, python: str) -> None:
    with tempfile.TemporaryDirectory(prefix="halfmax-wheel-", ignore_cleanup_errors=True) as scratch:
        os.chdir(place := Path(scratch))
        os.environ.pop("PYTHONPATH", None)
        wheel, environment = built(uv, place / "dist"), place / "environment"
        subprocess.run([uv, "venv", "--quiet", "--python", python, environment], check=True)
        subprocess.run([uv, "pip", "install", "--quiet", "--python", environment, wheel], check=True)
        halfmax = environment / ("Scripts" if sys.platform == "win32" else "bin") / "halfmax"
        # Permissions don't bind root, so the proof that the install may be read-only is that nothing in it changes.
        os.environ.update(HALFMAX_CACHE=str(place / "cache"), PYTHONPYCACHEPREFIX=str(place / "bytecode"))
        before = stamps(environment)
        subprocess.run([halfmax, "demo"], stdout=subprocess.DEVNULL, check=True)
        check(len(list(place.glob("halfmax-demo/*/report.html"))) == 2, "the demo wrote no reports")
        check_missing_extra(halfmax)
        check_app(halfmax)
        changed = sorted({str(path) for path, _ in before ^ stamps(environment)})
        check(not changed, f"running halfmax changed its install: {changed[:10]}")
        os.chdir(ROOT)
    print(f"{wheel.name} installs and runs.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2] if len(sys.argv) > 2 else sys.executable)

"""Everything of a study as one zip file, whose study.toml repeats the latest fit."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

from halfmax.workflow import campaign_files
from halfmax.workflow.batches.folders import FILES
from halfmax.workflow.folders import REPORT_FILE
from halfmax.workflow.workspace.studies import CAMPAIGN, NEXT, SOURCE, StudyFolder
from halfmax.workflow.workspace.tasks import UPLOADS


def archive(study: StudyFolder) -> bytes:
    places = {name: study.result / name for name in (*FILES, "groups")}
    places |= {SOURCE: study.path / SOURCE, NEXT: study.path / NEXT, REPORT_FILE: study.reports / REPORT_FILE}
    if study.campaign:
        kept = [*campaign_files.step_folders(study.campaign), study.campaign / UPLOADS]
        places |= {f"{CAMPAIGN}/{path.name}": path for path in kept}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
        for name, place in places.items():
            for path in _files(place):
                packed.write(path, Path(name) / path.relative_to(place))
    return buffer.getvalue()


def _files(place: Path) -> Iterator[Path]:
    """Without locks, manifests and scratch folders."""
    if place.is_dir():
        for path in sorted(place.glob("[!.]*")):
            yield from _files(path)
    elif place.is_file():
        yield place

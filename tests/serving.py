"""`halfmax serve` in a process of its own, and a client that uses it as the pages do."""

import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from halfmax.workflow.demos import demo_studies

RATES = demo_studies("cooperativity")[0].with_suffix(".csv").read_text()
PASTED_RATES = RATES.replace(",", "\t")
# Long enough to compile every kernel on a busy machine.
PATIENCE = 600


@dataclass
class Served:
    process: subprocess.Popen
    address: str
    folder: Path
    client: httpx.Client

    @property
    def origin(self):
        return self.address.partition("/?")[0]

    def paste(self, cells=PASTED_RATES):
        """Gives the new study's address, as do `upload` and `example`."""
        return self._study(self.client.post("/studies", data={"cells": cells}))

    def upload(self, name, content):
        return self._study(self.client.post("/studies", files={"file": (name, content)}))

    def example(self, name):
        return self._study(self.client.post(f"/examples/{name}"))

    def _study(self, response):
        assert response.status_code == 200, response.text
        return response.url.path.removesuffix("data")

    def send(self, study, page, do, fields=(), files=None):
        return self.client.post(study + page, data={"do": do, **dict(fields)}, files=files)

    def wait(self, study, until=lambda state: state["done"], pause=0.05):
        deadline = time.monotonic() + PATIENCE
        while not until(state := self.client.get(study + "progress").json()):
            assert not state["done"], "The work ended first."
            assert time.monotonic() < deadline, state
            time.sleep(pause)
        return state

    def work(self, study, page, do, fields=(), files=None):
        """The page that the browser would end on."""
        response = self.send(study, page, do, fields, files)
        self.wait(study)
        return self.client.get(response.url)

    def path(self, study):
        return self.folder / study.split("/")[2]


@contextmanager
def served(folder):
    command = [sys.executable, "-m", "halfmax", "serve", str(folder), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            origin = address.partition("/?")[0]
            with httpx.Client(base_url=origin, follow_redirects=True, timeout=PATIENCE, trust_env=False) as client:
                client.get(address).raise_for_status()
                yield Served(process, address, folder, client)
        finally:
            process.terminate()

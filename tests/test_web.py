"""The app over HTTP: its guards, its folder, its drafts and its workers."""

import html
import io
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
import zipfile

import httpx
import pytest
from serving import PASTED_RATES, RATES, served

import halfmax as hm
from halfmax.data.sheets import open_sheets
from halfmax.web.guard import MAX_REQUEST
from halfmax.workflow import campaigns
from halfmax.workflow.folders import to_json
from halfmax.workflow.workspace.columns import with_headers
from halfmax.workflow.workspace.examples import plate_export

MARKUP = "<img src=x onerror=alert(1)>"
ONE_MODEL = {"usual": "michaelis-menten hill", "model": "michaelis-menten"}
LONG_FIT = {"sampler": "nuts", "draws": "100000"}
SECOND_ROUND = "substrate (uM)\trate (nmol/min)\n1.5\t9.9\n1.5\t11.2\n16\t88.1\n90\t117\n"
LAYOUT = "substrate (uM),1,2,3,4,5,6,7,8,9,10,11\nA,200,125,78.12,48.83,30.52,19.07,11.92,7.45,4.66,2.91,blank\n"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with served(tmp_path_factory.mktemp("app") / "studies") as app:
        yield app


@pytest.fixture(scope="module")
def cli_result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    (folder / "rates.csv").write_text(RATES)
    return hm.save(hm.fit(folder / "rates.csv"), folder / "result")


def errors(response):
    found = re.findall(r'<p class="error" id="error-([^"]+)"[^>]*>([^<]+)</p>', response.text)
    return {field: html.unescape(message) for field, message in found}


def numbers(content):
    return [(model["name"], model["log_evidence"], model["parameters"]) for model in json.loads(content)["models"]]


def unpacked(app, study, folder):
    zipfile.ZipFile(io.BytesIO(app.client.get(study + "study.zip").content)).extractall(folder)
    return folder


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.parametrize("path", ["/", "/static/app.js", "/base.css", "/studies/x/data", "/?token=", "/?token=wrǒng"])
@pytest.mark.parametrize("cookie", ["", "wrong"])
def test_nothing_is_served_without_the_token(app, path, cookie):
    [name] = app.client.cookies
    response = httpx.get(app.origin + path, headers={"Cookie": f"{name}={cookie}"}, trust_env=False)
    assert (response.status_code, response.headers.get("set-cookie")) == (403, None)


def test_the_token_is_swapped_for_a_cookie_of_this_port(app):
    response = httpx.get(app.address, trust_env=False)
    assert (response.status_code, response.headers["location"]) == (303, "/")
    assert re.match(rf"halfmax-{response.url.port}=.*HttpOnly.*SameSite=strict", response.headers["set-cookie"])
    assert app.origin.startswith("http://127.0.0.1:")
    assert "script-src 'self';" in app.client.get("/").headers["content-security-policy"]
    assert [app.client.get(path).status_code for path in ("/docs", "/redoc", "/openapi.json")] == [404] * 3


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test:PORT"},
        {"Host": "localhost"},
        {"Host": "127.0.0.1:PORT.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_a_wrong_host_or_origin_is_refused(app, headers):
    port, before = app.origin.rpartition(":")[2], set(app.folder.iterdir())
    headers = {name: value.replace("PORT", port) for name, value in headers.items()}
    assert app.client.post("/studies", data={"cells": RATES}, headers=headers).status_code == 403
    assert app.client.get("/", headers=headers).status_code == 403
    assert set(app.folder.iterdir()) == before
    assert app.client.get("/", headers={"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}).is_success


def test_looking_makes_no_study(app):
    before = set(app.folder.iterdir())
    assert [app.client.get(path).status_code for path in ("/examples/plate", "/studies")] == [405, 405]
    assert set(app.folder.iterdir()) == before


@pytest.mark.parametrize("declares_length", [True, False])
def test_an_oversized_upload_is_refused(app, declares_length):
    body, before = b"cells=" + b"1" * MAX_REQUEST, set(app.folder.iterdir())
    response = app.client.post(
        "/studies",
        content=body if declares_length else iter([body]),
        headers={"Content-Type": "application/x-www-form-urlencoded"},
    )
    assert ("content-length" in response.request.headers) == declares_length
    assert (response.status_code, "50 MB" in response.text) == (413, True)
    assert set(app.folder.iterdir()) == before


def test_paths_outside_the_folder_are_refused(app, cli_result):
    outside = shutil.copytree(cli_result, app.folder.parent / "outside")
    (outside / "law.txt").write_text("rate = secret_constant*substrate")
    before, study = files_in(outside), app.upload("../../../../outside/new.csv", RATES)
    assert [path.name for path in (app.path(study) / "draft" / "data").iterdir()] == ["new.csv"]

    (app.folder / "linked").symlink_to(outside)
    paths = ["/studies/..%2Foutside/result", "/studies/%2E%2E/result", "/studies/linked/result", "/static/..%2Fapp.py"]
    for path in [*paths, study + "report/..%2F..%2Foutside%2Freport.html", study + "report/draft/draft.json"]:
        assert app.client.get(path).status_code == 404, path

    page = app.work(study, "models", "fit", {"formula:0": str(outside / "law.txt")})
    assert "no model is read from a file" in errors(page)["formula:0"]
    app.send(study, "models", "save", {"formula:0": "", "data": str(outside / "data.csv"), "priors": "x"})
    assert "new.csv: 15 readings" in app.client.get(study + "data").text
    page = app.client.post("/studies", files={"file": ("s.TOML ", f"data = '{outside / 'data.csv'}'")})
    assert "is a study" in errors(page)["file"]
    assert files_in(outside) == before


@pytest.mark.parametrize(
    "line", ["data = '../x.csv'", "data = ['/x.csv']", "layout = '../x.csv'", "models = ['../x.txt']", "link"]
)
def test_a_folder_that_leads_outside_is_not_opened(app, cli_result, line):
    folder = shutil.copytree(cli_result, app.folder / f"dropped-{len(list(app.folder.iterdir()))}")
    study = f"/studies/{folder.name}/"
    assert app.client.get(study + "study.zip").is_success
    if line == "link":
        (folder / "data.csv").unlink()
        (folder / "data.csv").symlink_to(cli_result / "data.csv")
    else:
        (folder / "study.toml").write_text(line)
    for response in (app.client.get(study + "study.zip"), app.client.post(study + "copy")):
        assert (response.status_code, bool(re.search("won&#39;t open|is a link", response.text))) == (400, True)


def test_markup_stays_text(app):
    rows = [f"{MARKUP}{level},{level},{time},{level * time / (5 + level + time) + 0.01 * (time % 3):.3f},{MARKUP}"
            for level in (2, 8, 30) for time in range(8)]  # fmt: skip
    study = app.upload(f"{MARKUP}.csv", "\n".join([f"curve,substrate,time,product (<img>),{MARKUP}", *rows]))
    fields = {"usual": "", "formula:0": "rate = vmax*substrate/(km + substrate)", "formula_name:0": MARKUP}
    app.send(study, "models", "fit", {**fields, "errors": "constant", "about:buffer": MARKUP})
    texts = [app.wait(study, lambda state: state.get("answer"))["answer"]]
    app.wait(study)
    texts += [app.work(study, "next", "wells", {"round_cells": f"</textarea>{MARKUP}"}).text, app.client.get("/").text]
    texts += [
        app.client.get(study + page).text for page in ("data", "layout", "models", "result", "report/report.html")
    ]
    texts += [app.send(study, "data", "data", {"exclude": f"{MARKUP}=1"}).text]
    assert all("&lt;img" in text and "<img src=x" not in text and "<img>" not in text for text in texts)
    assert "<img" not in app.client.get(study + "data.svg").text
    assert "sandbox" in app.client.get(study + "report/report.html").headers["content-security-policy"]


@pytest.mark.parametrize(
    ("page", "field", "typed"),
    [
        ("data", "skip", "10 min"),
        ("data", "exclude", "nothing=1"),
        ("models", "enzyme", "lots"),
        ("models", "draws", "many"),
        ("models", "by", "nothing"),
        ("models", "odds", "hil=2"),
        ("models", "prior:vmax", "Nonsense(1)"),
        ("models", "prior:absent", "1..2"),
        ("models", "formula:0", "rate = vmax*(substrate"),
    ],
)
def test_an_error_stands_beside_its_cause_and_loses_nothing(app, page, field, typed):
    study = app.paste()
    response = app.work(study, "models", "fit", {field: typed, "about:buffer": "50 mM HEPES"})
    assert (response.url.path, list(errors(response))) == (study + page, [field])
    assert "--" not in errors(response)[field]
    assert re.search(rf'name="{field}"[^>]*(value="|>\n){re.escape(typed)}', response.text)
    assert "50 mM HEPES" in app.client.get(study + "models").text


def test_cells_without_headers_and_wide_tables_are_corrected_on_the_page(app):
    assert "15 readings" in app.client.get(app.paste(PASTED_RATES.partition("\n")[2]) + "data").text
    study = app.paste("1\t9.8\t10.4\n5\t31\t29.5\n20\t50\t52\n")
    assert list(errors(app.client.get(study + "data"))) == ["columns"]
    roles = {"role:0": "substrate", "unit:0": "mM", "role:1": "rate", "role:2": "rate"}
    assert "6 readings. Columns: substrate (mM), rate" in app.send(study, "data", "data", roles).text


@pytest.mark.parametrize(
    ("above", "left", "right"), [("\t\n", "", ""), ("Tuesday's assay\t\n\t\n", "", ""), ("", "\t", ""), ("", "", "\t")]
)
def test_titles_and_empty_cells_around_two_bare_columns_do_no_harm(app, above, left, right):
    cells = above + "\n".join(left + row.replace(".", ",") + right for row in PASTED_RATES.splitlines()[1:])
    assert "15 readings. Columns: substrate, rate" in app.client.get(app.paste(cells) + "data").text


@pytest.mark.parametrize("cells", ["\t1\t2\n0\t3\t4\n5\t6\t7", "time (s)\t\n1\t2\n3\t4", "1\n2\n3"])
def test_no_headers_are_added_to_cells_that_may_have_their_own(cells):
    assert with_headers(cells) == (cells, "")


def test_the_x_column_of_a_prism_file_is_named_on_the_page(app):
    def column(kind, title, values):
        return f"<{kind}><Title>{title}</Title><Subcolumn><d>{'</d><d>'.join(values)}</d></Subcolumn></{kind}>"

    columns = column("XColumn", "XX", "1248") + column("YColumn", "YY", "3567")
    table = f'<Table TableType="XY" XFormat="numbers"><Title>Data</Title>{columns}</Table>'
    study = app.upload("mine.pzfx", f"<GraphPadPrismFile>{table}</GraphPadPrismFile>")
    page = app.client.get(study + "data")
    assert (errors(page)["columns"].endswith("Say which below."), 'name="role:0"' in page.text) == (True, True)
    assert "substrate (mM), rate" in app.send(study, "data", "data", {"role:0": "substrate", "unit:0": "mM"}).text


def test_the_download_gives_the_same_numbers_from_the_command_line(app, halfmax, tmp_path):
    study = app.upload("reader.csv", plate_export())
    assert list(errors(app.work(study, "data", "fit"))) == ["layout"]
    calibration = {"extinction": "6800", "path_length": "0.5 cm", "initial_rates": "True"}
    app.send(study, "layout", "layout", calibration, {"layout_file": ("mine.csv", LAYOUT)})
    page = app.work(study, "models", "fit", {**ONE_MODEL, "prior:km": "5..500 uM", "seed": "7", "enzyme": "5 nM"})
    assert "<iframe" in page.text
    assert "have changed" not in page.text
    assert "have changed" in app.send(study, "models", "result", {"seed": "8"}).text
    assert "have changed" in app.client.get(study + "next").text

    folder = unpacked(app, study, tmp_path / "download")
    assert (folder / "source" / "data" / "reader.csv").read_text() == plate_export()
    shown = numbers((app.path(study) / "result.json").read_text())
    assert "kcat" in shown[0][2]
    for file in ("study.toml", "source/study.toml"):
        assert numbers(halfmax("fit", folder / file, "--json")[1]) == shown


def test_typed_readings_become_rates_whatever_other_columns_are_empty(app):
    header, *rows = RATES.splitlines()
    study = app.paste(
        "\n".join([f"tube,{header},remark", *(f"t{index},{row},r{index}" for index, row in enumerate(rows))])
    )
    app.work(study, "models", "fit", ONE_MODEL)
    names = re.findall(r'name="(reading_[^"]+)"', app.work(study, "next", "wells", {"wells": "2"}).text)
    page = app.work(study, "next", "round", {**dict(zip(names, ("51,5", "60"), strict=True)), "round_cells": RATES})
    assert "only one" in errors(page)["round"]
    app.send(study, "next", "round", {"round_cells": ""})
    app.wait(study, lambda state: state.get("answer"))
    app.client.post(study + "cancel")
    assert hm.read(app.path(study) / "campaign" / "step-002" / "data.csv").readings.tolist() == [51.5, 60]
    assert 'value="51,5"' not in app.client.get(study + "next").text


def test_typed_readings_outlast_their_wells(app):
    study = app.paste()
    app.work(study, "models", "fit", ONE_MODEL)
    page = app.work(study, "next", "wells", {"wells": "1", "candidates": "substrate=3"})
    [name] = re.findall(r'name="(reading_[^"]+)"', page.text)
    page = app.work(study, "next", "wells", {name: "27,5", "candidates": "substrate=40"})
    assert "\n3\t27,5\n" in page.text


def test_a_round_that_is_cancelled_once_stored_keeps_its_file(app):
    study = app.paste()
    hm.Campaign.start(app.path(study) / "campaign", hm.read(app.path(study) / "draft/data/pasted cells.txt"), wells=1)
    app.send(study, "next", "round", {"wells": "96"}, {"round_file": ("tuesday.txt", SECOND_ROUND)})
    app.wait(study, lambda state: state.get("stage", "").startswith("all rounds, "), pause=0.01)
    app.client.post(study + "cancel")
    assert (app.path(study) / "campaign/uploads/step-002/data/tuesday.txt").read_text() == SECOND_ROUND


def test_a_round_is_fitted_once_for_its_decision_and_its_result(write, tmp_path, monkeypatch):
    stages = []
    campaign = hm.Campaign.start(tmp_path / "c", write(RATES), wells=1, progress=lambda stage, _: stages.append(stage))
    assert any(stage.startswith("hill: ") for stage in stages)
    first = campaign.fits()
    hm.Campaign(tmp_path / "c").add(write(SECOND_ROUND, "second.txt"))
    assert (len(first.data), len(campaign.fits().data)) == (15, 19)
    campaign.drop(round=2)
    afresh = hm.Campaign(tmp_path / "c").fits()
    monkeypatch.delattr(campaigns, "run")
    campaign.report()
    fits = campaign.fits()
    assert to_json(fits.to_dict()) == to_json(afresh.to_dict())
    assert (fits.title, fits.study, fits.origin) == (afresh.title, afresh.study, afresh.origin)


def test_a_result_of_the_command_line_becomes_a_campaign_that_it_opens(app, cli_result, halfmax, write, tmp_path):
    folder, study = shutil.copytree(cli_result, app.folder / "from the CLI"), "/studies/from%20the%20CLI/"
    assert study in app.client.get("/").text
    app.work(study, "next", "wells", {"wells": "3", "goal": "h", "candidates": "substrate=2,30"})
    [sheet] = open_sheets(write(app.client.get(study + "wells.xlsx").content, "wells.xlsx"))
    header, *rows = sheet.rows
    assert (header, len(rows)) == (["substrate (uM)", "rate (nmol/min)"], 3)
    assert {row[0] for row in rows} <= {2, 30}

    page = app.work(study, "next", "round", {"round_cells": SECOND_ROUND.replace("88.1", "oops")})
    assert ("oops" in errors(page)["round_cells"], "1.5\t11.2" in page.text) == (True, True)
    assert not (folder / "campaign").exists()
    page = app.work(study, "next", "round", {"round_cells": ""}, {"round_file": ("tuesday.txt", SECOND_ROUND)})
    assert "<iframe" in page.text
    assert re.findall(r"<th>([a-z]+)", app.client.get(study + "next").text) == ["well", "substrate", "rate"]
    assert json.loads(halfmax("campaign", "status", folder / "campaign", "--json")[1])["measured_wells"] == 19
    download = unpacked(app, study, tmp_path / "download")
    assert numbers(halfmax("fit", download, "--json")[1]) == numbers((download / "result.json").read_text())

    shutil.copytree(download / "campaign", app.folder / "campaign-alone")
    app.client.post("/studies/campaign-alone/drop/2")
    app.wait("/studies/campaign-alone/")
    assert "15 rates" in app.client.get("/studies/campaign-alone/report/report.html").text


def workers_of(app):
    listed = subprocess.run(["ps", "-Aww", "-o", "pid=,ppid=,args="], capture_output=True, text=True, check=True).stdout
    rows = [line.split(None, 2) for line in listed.splitlines() if "spawn_main" in line]
    return {int(pid) for pid, parent, _ in rows if int(parent) == app.process.pid}


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def start_long_fit(app):
    study = app.example("caspase")
    app.send(study, "models", "fit", LONG_FIT)
    app.wait(study, lambda state: "michaelis-menten" in state.get("stage", ""))
    return study


needs_ps = pytest.mark.skipif(not shutil.which("ps"), reason="ps is needed to see the workers")


@needs_ps
def test_a_long_fit_blocks_nothing_and_stops_when_cancelled(app):
    long, short = start_long_fit(app), app.paste()
    assert ">running<" in app.client.get("/").text
    app.send(short, "data", "fit")
    assert "hill" in app.wait(short, lambda state: state.get("answer"))["answer"]
    assert not app.client.get(long + "progress").json()["done"]

    before = workers_of(app)
    page = app.client.post(long + "cancel")
    assert len(before - workers_of(app)) == 1
    assert (page.url.path, errors(page), 'value="100000"' in page.text) == (long + "models", {}, True)
    assert [path.name for path in app.path(long).iterdir()] == ["draft"]


@needs_ps
def test_a_crash_gives_a_message_and_a_restart_loses_nothing(tmp_path):
    with served(tmp_path) as first:
        study = start_long_fit(first)
        for pid in workers_of(first):
            os.kill(pid, signal.SIGKILL)
        first.wait(study)
        assert "stopped unexpectedly" in first.client.get(study + "working").text
        first.send(study, "models", "fit", {"about:buffer": "50 mM HEPES"})
        workers = workers_of(first)
        first.process.kill()
    deadline = time.monotonic() + 60
    while any(map(is_alive, workers)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert workers
    assert not any(map(is_alive, workers))

    with served(tmp_path) as second:
        assert second.client.get("/?" + first.address.partition("?")[2]).status_code == 403
        assert study in second.client.get("/").text
        assert "50 mM HEPES" in second.client.get(study + "models").text


def test_a_taken_port_is_named(halfmax):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = halfmax("serve", "--no-browser", "--port", taken.getsockname()[1])
    assert (status, "Choose another with --port" in err) == (2, True)


def test_other_commands_do_without_the_server():
    script = "import sys, halfmax.cli.commands, halfmax.cli.fitting; sys.exit('fastapi' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_group_that_cannot_be_read_does_not_stop_the_others(app):
    header, *rows = RATES.splitlines()
    table = [f"variant,{header}", *(f"wt,{row}" for row in rows), "lost,1,oops"]
    study = app.upload("variants.csv", "\n".join(table).encode())
    page = app.work(study, "models", "fit", {"by": "variant", **ONE_MODEL})
    assert page.url.path.endswith("/result")
    assert "1 of 2 series was fitted" in app.client.get(study + "report/report.html").text
    assert "oops" in app.client.get(study + "data").text

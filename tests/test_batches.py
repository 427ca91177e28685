"""Many series, each fitted on its own."""

import json
import os
import signal
import subprocess
import sys
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from batching import FLAGS, PATIENCE, QUICK, contents, midway, recorded, variants
from support import MM, curves, plate

import halfmax as hm
from halfmax.workflow.batches import fitting, pools

posix = pytest.mark.skipif(os.name != "posix", reason="It needs process groups or a pseudo-terminal.")
MARKUP, FORMULA = "<img src=x onerror=alert(1)>[/b]$^{$", "=1+1"
DOSES = np.array([0, 1, 3, 10, 30, 100, 300, 1000, 3000])
TIMES = np.arange(12.0)


def csv(table):
    return table.to_csv(index=False)


def lines(out):
    return {each["group"]: each for each in map(json.loads, out.splitlines())}


def summary(folder):
    return pd.read_csv(folder / "summary.csv").set_index("group")


def numbers(fits):
    return [(each["parameters"], each["log_evidence"]) for each in fits.to_dict()["models"]]


def faulty(count=30):
    table = variants(count).astype(object)
    table.iloc[20, 2], table.iloc[32:48, 2], table.iloc[48:51, 0] = "oops", 5, ""
    return table.replace({"v4": MARKUP, "v5": FORMULA})


def doses(seed):
    response = 100 / (1 + DOSES / 50) + np.random.default_rng(seed).normal(0, 2, len(DOSES))
    return pd.DataFrame({"inhibitor (nM)": DOSES, "response (%)": response})


def counts(seed):
    return pd.DataFrame({"time (h)": TIMES, "cells": np.random.default_rng(seed).poisson(300 * np.exp(-0.2 * TIMES))})


@pytest.fixture
def fitted(monkeypatch):
    """The tables that this process goes on to fit."""
    sources, run = [], fitting.run
    monkeypatch.setattr(fitting, "run", lambda job, progress: sources.append(job.table.source) or run(job, progress))
    return sources


def test_a_bad_series_has_a_row_and_names_stay_text(halfmax, write, tmp_path):
    status, out, err = halfmax("fit", write(csv(faulty())), *FLAGS)
    rows = summary(folder := tmp_path / "data-result")
    reasons = rows.error.dropna()
    assert (status, set(reasons.index), len(rows)) == (2, {"v1", "v2", "(no variant)"}, 31)
    assert "'oops'" in reasons["v1"]
    assert "is 5" in reasons["v2"]
    assert "line 50 has no variant" in reasons["(no variant)"]
    assert all(reason in err for reason in reasons)
    assert "28 of 31 series were fitted" in out
    assert list(rows.columns[[0, 1, -1]]) == ["variant", "model", "error"]
    assert set(rows[rows.passed].sampler) == {"importance"}
    assert {f"'{FORMULA}", MARKUP} <= set(rows.index)
    assert b"<f>" not in zipfile.ZipFile(folder / "summary.xlsx").read("xl/worksheets/sheet1.xml")
    page = (folder / "report.html").read_text("utf-8")
    assert "<img src=x" not in page
    assert page.count('<div class="card"') == 31
    assert page.index(">v2<") < page.index("Ranked constants")
    assert page.index("<h3>v2<") < page.index("<h3>v0<")
    status, out, _ = halfmax("fit", folder, "--json")
    assert (status, {name for name, each in lines(out).items() if "error" in each}) == (2, set(reasons.index))
    assert halfmax("fit", folder, "--where", "variant=v0", "--json")[0] == 0


def test_unreadable_series_can_be_chosen_and_left_out(halfmax, write):
    path = write(csv(faulty(3)))
    for test, wanted in [
        (("--exclude", "variant=v1"), {"v0", "v2"}),
        (("--where", "variant!=v1"), {"v0", "v2"}),
        (("--where", "variant=v0"), {"v0"}),
        (("--exclude", "variant=v2"), {"v0", "v1"}),
    ]:
        assert set(lines(halfmax("fit", path, *FLAGS, *test, "--json")[1])) == wanted
    assert "'oops'" in halfmax("fit", path, *FLAGS, "--where", "variant=v1")[2]


def test_exit_statuses_and_a_fault_of_all_series_said_once(halfmax, write, tmp_path):
    path = write(csv(variants(3)))
    assert halfmax("fit", path, *FLAGS, "--json")[0] == 0
    status, out, _ = halfmax("fit", path, *FLAGS[:-1], "10", "--sampler", "nuts", "--json")
    assert (status, {each["models"][0]["diagnostics"]["method"] for each in lines(out).values()}) == (1, {"nuts"})
    status, _, err = halfmax("fit", path, *FLAGS, "--prior", "kn=1..2")
    assert (status, err.count("Error"), list(tmp_path.iterdir())) == (2, 1, [path])
    assert "--workers is" in halfmax("fit", path, "--workers", "0")[2]


def test_several_columns():
    table = variants(4).assign(buffer=np.repeat(["tris", "mops"] * 2, 16), variant=np.repeat(["wt", "K41A"], 32))
    rows = hm.fit(table, by=["variant", "buffer"], **QUICK).summary()
    assert rows.group.tolist() == ["wt, tris", "wt, mops", "K41A, tris", "K41A, mops"]
    assert (rows.variant + ", " + rows.buffer).equals(rows.group)
    alike = variants(2).assign(variant=np.repeat(["a, b", "a"], 16), buffer=np.repeat(["c", "b, c"], 16))
    with pytest.raises(hm.InputError, match="read alike"):
        hm.fit(alike, by=["variant", "buffer"], **QUICK)


@pytest.mark.parametrize("by", [None, "variant"])
def test_several_files_are_saved_loaded_and_fitted_again(by, write, tmp_path):
    for name in ("monday", "tuesday"):
        (tmp_path / name).mkdir()
    table = variants(26)
    paths = [write(csv(table[:16]), "monday/a.csv"), write("?", "junk.csv"), write(csv(table[16:]), "tuesday/a.csv")]
    groups = hm.fit(iter(paths), by=by, out=tmp_path / "out", workers=1, **QUICK)
    last = "tuesday/a.csv" + ", v25" * bool(by)
    assert (list(groups)[-1], len(groups), list(groups.errors)) == (last, 26 if by else 2, ["junk.csv"])
    loaded, again = hm.load(tmp_path / "out"), hm.fit(tmp_path / "out", workers=1)
    assert loaded.summary().equals(groups.summary())
    assert again.errors == groups.errors
    assert numbers(loaded[last]) == numbers(again[last]) == numbers(groups[last])


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (curves, QUICK),
        (lambda seed: plate(seed, levels=(2.5, 10, 40), readings=12), {"models": MM, "draws": 250}),
        (doses, {"draws": 250}),
        (counts, {"models": "dN/dt = -k*N; N(0) = n0; observe cells = N", "errors": "poisson", "draws": 250}),
    ],
    ids=["curves", "plate", "doses", "counts"],
)
def test_every_kind_of_series_has_the_numbers_of_a_single_fit(make, options):
    table = pd.concat(make(seed).assign(variant=f"v{seed}") for seed in range(2))
    groups = hm.fit(table, by="variant", workers=1, **options)
    assert groups.errors == {}
    assert numbers(groups["v1"]) == numbers(hm.fit(table, where="variant=v1", **options))
    assert "nan" not in "".join(groups.records["v1"]["sketch"].values())


def test_workers_give_the_same_numbers_in_a_script_without_a_guard(write, tmp_path):
    path = write(csv(variants(30)))
    call = f"halfmax.fit('data.csv', by='variant', workers=2, **{QUICK})"
    script = write(f"import halfmax\nprint({call}.summary().to_csv(lineterminator=';'))", "script.py")
    ran = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE)
    alone = hm.fit(path, by="variant", workers=1, **QUICK)
    assert (ran.stderr, ran.stdout.strip()) == ("", alone.summary().to_csv(lineterminator=";"))
    assert numbers(alone["v7"]) == numbers(hm.fit(path, where="variant=v7", **QUICK))


class Fatal:
    def __reduce__(self):
        return os._exit, (1,)


def test_a_series_that_kills_its_worker_is_the_only_one_lost(monkeypatch):
    alone, jobs = hm.fit(variants(12), by="variant", workers=1, **QUICK).summary(), pools._jobs
    monkeypatch.setattr(pools, "_jobs", lambda chunk: {k: Fatal() if k == "v3" else v for k, v in jobs(chunk).items()})
    groups = hm.fit(variants(12), by="variant", workers=2, **QUICK)
    assert list(groups.errors) == ["v3"]
    assert groups.summary().km.drop(3).equals(alone.km.drop(3))


@posix
@pytest.mark.parametrize(
    ("count", "done", "stop", "options"),
    [(300, 20, "SIGKILL", ("--out", "data-result", "--workers", 2)), (3, 1, "SIGINT", ("--workers", 1))],
    ids=["killed", "interrupted"],
)
def test_a_stopped_run_goes_on_to_the_same_files(count, done, stop, options, halfmax, write, tmp_path, fitted):
    path, folder = write(csv(variants(count))), tmp_path / "data-result"
    with midway(tmp_path, done, path, *FLAGS, *options) as process:
        os.killpg(process.pid, signal.SIGSTOP)
        assert "being fitted" in halfmax("fit", path, *FLAGS, "--out", folder)[2]
        os.kill(process.pid, getattr(signal, stop))
        os.killpg(process.pid, signal.SIGCONT)
        # The workers share this pipe, so it ends only when they all have.
        err = process.communicate(timeout=PATIENCE)[1]
    assert stop == "SIGKILL" or (process.returncode, err[:8]) == (130, "Stopped.")
    [records], done = folder.glob("*/series.jsonl"), recorded(folder)
    records.write_bytes(records.read_bytes() + b'{"format": 1, "group": "v')
    with pytest.raises(hm.InputError, match="interrupted"):
        hm.load(folder)
    for changed in ([path, "--seed", 2], [write(csv(variants(count)[1:]), "other.csv")]):
        assert "other data or options" in halfmax("fit", *changed, *FLAGS, "--out", folder)[2]
    assert halfmax("fit", path, *FLAGS, *options[:-1], 1)[0] == 0
    assert len(fitted) == count - done
    halfmax("fit", path, *FLAGS, "--out", "whole", "--workers", 1)
    assert contents(folder) == contents(tmp_path / "whole")


@posix
def test_a_terminal_shows_the_progress(write, tmp_path):
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "halfmax", "fit", write(csv(variants(100))), *FLAGS, "--json"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | {"TERM": "xterm"}):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while part := os.read(ours, 4096):
                shown += part
    os.close(ours)
    assert b"100 of 100 series" in shown


def test_saving_exporting_and_showing(tmp_path):
    groups = hm.fit(faulty(), by="variant", workers=1, **QUICK)
    loaded = hm.load(hm.save(groups, tmp_path / "saved"))
    assert loaded.summary().equals(groups.summary())
    assert loaded.errors == groups.errors
    assert numbers(loaded["v9"]) == numbers(groups["v9"])
    constants = pd.read_csv(hm.export(loaded, tmp_path / "all.csv")).query("parameter == 'km'")
    assert constants["median"].tolist() == pytest.approx(groups.summary().km.dropna().tolist(), rel=1e-12)
    assert b"Summary" in zipfile.ZipFile(hm.export(loaded, tmp_path / "all.xlsx")).read("xl/workbook.xml")
    for page in (hm.report(groups, tmp_path / "page.html").read_text("utf-8"), groups._repr_html_()):
        assert "28 of 31 series" in page
        assert "<img src=x" not in page
        assert "summary.csv" not in page


@pytest.mark.parametrize(("law", "ending"), [(MM, "nls"), ("substrate-inhibition", "nls_inh")])
def test_deadwood_agrees_with_the_published_fits(shared, law, ending):
    """A prior, and a skewed posterior, move a median by a part of a standard error, where that error means much."""
    folder = shared / "data/deadwood"
    reading = {"values": "series", "columns": ["substrate (uM)=Sub_conc", "rate=values"], "by": "Sample_ID"}
    ours = hm.fit(folder / "pk1_hydrolases_sep.xlsx", workers=1, **reading, **QUICK | {"models": law}).summary()
    theirs = pd.concat(map(pd.read_csv, folder.glob(f"params_high_*_{ending}.csv")))
    both = ours.merge(theirs.assign(group=theirs["sample"].astype(str) + ", " + theirs.Enzyme), on="group")
    assert len(both) == 360
    for name in theirs.columns.intersection(["Vmax", "Km", "Ki"]):
        known = both[both.passed & (both[f"{name}_se"] < 0.5 * both[name])]
        apart = abs(known[name.lower()] - known[name]) / known[f"{name}_se"]
        inside = known[name].between(known[f"{name.lower()} lower"], known[f"{name.lower()} upper"])
        assert len(known) > 250
        assert apart.median() < 0.25
        assert apart.max() < 1
        assert inside.all()


def test_a_series_whose_plot_fails_keeps_its_numbers(monkeypatch, tmp_path):
    monkeypatch.setattr(fitting, "sketch", lambda _: 1 / 0)
    with pytest.warns(RuntimeWarning, match="has no plot"):
        groups = hm.fit(variants(2), by="variant", workers=1, **QUICK)
    assert "2 of 2 series" in hm.report(groups, tmp_path / "page.html").read_text("utf-8")

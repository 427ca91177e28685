"""Every release must open the folders in format-1/, which earlier code wrote.

Never regenerate or edit them: they stand for the results on users' disks. If a test here fails, mend the reader.
A new format gets a folder of its own beside them.
"""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import halfmax as hm

STORED = Path(__file__).parent / "format-1"


@pytest.fixture
def copy(tmp_path):
    return lambda name: shutil.copytree(STORED / name, tmp_path / name)


def contents(folder):
    files = sorted((path.relative_to(folder).as_posix(), path) for path in folder.rglob("*") if path.is_file())
    return {name: path.read_bytes() for name, path in files}


def stored(folder):
    return json.loads((folder / "result.json").read_bytes())


def check_whole(fits, content):
    assert list(fits) == [model["name"] for model in content["models"]]
    for model in content["models"]:
        fit = fits[model["name"]]
        assert fit.evidence.log == model["log_evidence"]
        for name, estimate in model["parameters"].items():
            own = fit.parameters[name]
            assert [own.lower, own.median, own.upper] == [estimate[key] for key in ("lower", "median", "upper")]
        draws, vmax = fit.trace.posterior["vmax"].values, model["parameters"]["vmax"]
        assert draws.shape == (4, 200)
        assert np.median(draws) == pytest.approx(vmax["median"], abs=0.3 * vmax["sd"])
        assert fits.r_squared[fit.name].overall == pytest.approx(model["r_squared"]["overall"], abs=1e-3)


def test_the_folders_are_as_they_were_written():
    digest = hashlib.sha256(b"".join(name.encode() + content for name, content in contents(STORED).items()))
    assert digest.hexdigest() == "7354815bf8fd8baeaa049256155a39b20d1b26e81e8a4101e9b09f01bed5835e"


@pytest.mark.parametrize("name", ["result", "curves"])
def test_a_result_opens_with_its_numbers_draws_and_report(name, copy, tmp_path):
    fits = hm.load(folder := copy(name))
    check_whole(fits, stored(folder))
    verdicts = [each["verdict"] and each["verdict"] | {"sentence": ""} for each in (fits.to_dict(), stored(folder))]
    assert verdicts[0] == verdicts[1]
    assert "michaelis-menten" in hm.report(fits, tmp_path / "new.html").read_text("utf-8")


def test_a_result_can_be_fitted_again_and_replaced(copy, halfmax):
    before = stored(folder := copy("result"))["models"][0]
    status, _, err = halfmax("fit", folder, "--seed", "2", "--out", copy("curves"))
    assert status == 0, err
    after = stored(folder.parent / "curves")["models"][0]
    assert after["priors"] == before["priors"]
    assert after["parameters"]["km"]["median"] == pytest.approx(before["parameters"]["km"]["median"], rel=0.02)


def test_groups_open_each_with_its_draws(copy, tmp_path):
    groups = hm.load(folder := copy("groups"))
    assert list(groups) == list(groups.summary()["group"]) == ["wt", "K41A"]
    for entry in stored(folder)["groups"]:
        check_whole(groups[entry["group"]], entry)
    assert "K41A" in hm.report(groups, tmp_path / "new.html").read_text("utf-8")


def test_a_batch_opens_and_fits_a_series_again_for_its_draws(copy, tmp_path):
    groups = hm.load(folder := copy("batch"))
    written = pd.read_csv(folder / "summary.csv")
    assert len(groups) == 25
    assert list(groups.summary()["km"]) == pytest.approx(list(written["km"]))
    assert np.median(groups["v25"].best.draws["km"]) == pytest.approx(written["km"].iloc[-1], rel=0.02)
    assert "v25" in hm.report(groups, tmp_path / "new.html").read_text("utf-8")


def test_a_campaign_opens_and_goes_on(copy):
    campaign = hm.Campaign(folder := copy("campaign"), progress=False)
    status, decision = campaign.status(), json.loads((folder / "step-002/decided/decision.json").read_bytes())
    assert (status.stop, status.wells, len(status.wells)) == (False, decision["wells"], 4)
    assert "tuesday.csv" in repr(status)

    wells = pd.read_csv(status.wells_file)
    substrate = wells.filter(like="substrate").iloc[:, 0]
    wells[wells.filter(regex="^rate").columns[0]] = 100 * substrate / (10 + substrate) + [0.4, -0.3, 0.2, -0.5]
    assert campaign.add(wells).latest["round"] == 3
    fits = campaign.fits()
    assert (len(fits.table), fits["michaelis-menten"].parameters["km"].median) == (15, pytest.approx(10, rel=0.1))
    assert "tuesday.csv" in campaign.report().read_text("utf-8")
    assert contents(STORED / "campaign").items() <= contents(folder).items()

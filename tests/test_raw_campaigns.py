"""Campaigns on raw plates, whose rounds must all come to one scale."""

import json

import numpy as np
import pandas as pd
import pytest
from support import MM
from test_bench import GAIN, GRIDS, LEVELS, TIME, made, raw_plate, tidy

import halfmax as hm
from halfmax.errors import InputError
from halfmax.workflow import campaigns
from halfmax.workflow.campaign_files import read_steps
from halfmax.workflow.opening import open_job
from halfmax.workflow.preparation import prepare
from halfmax.workflow.rounds import job_of

ABSORBANCE = {"extinction": 4000, "path_length": "1cm"}


@pytest.fixture
def layout(write):
    return write("substrate (uM),1,2,3,4,5,6\nA," + ",".join(map(str, LEVELS)) + "\n", "row.csv")


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Without the fits, which say nothing of how tables are taken."""
    monkeypatch.setattr(campaigns, "_decision", lambda *_: ({}, None))
    return lambda data, **options: hm.Campaign.start(tmp_path / "c", data, MM, progress=False, **options)


def plate(vmax, seed=0, time=TIME):
    return tidy({f"A{i}": 0.05 + GAIN * made(level, vmax, time) for i, level in enumerate(LEVELS, 1)}, time, seed)


def prepared(campaign):
    job = job_of(read_steps(campaign.folder))
    return prepare(job.study, job.table)[0][0], job


def calibration_prior(problem):
    return next(each.prior.text() for each in problem.model.parameters if each.name == "calibration_factor")


def test_a_stored_calibration_prior_gives_way_to_the_option(layout):
    job = open_job(plate(0.3), {"models": MM, "layout": layout, "calibration_error": "1%", **ABSORBANCE})
    [problem], study = prepare(job.study, job.table)
    assert "calibration_factor" not in study.models[0].default_priors
    study.models[0].default_priors["calibration_factor"] = calibration_prior(problem)
    assert "0.2" in calibration_prior(prepare(study.model_copy(update={"calibration_error": "20%"}), job.table)[0][0])


def test_plateaus_in_a_later_round_leave_the_units_alone(start, layout):
    campaign = start(plate(0.01), layout=layout)
    campaign.add(plate(0.01, 1, np.linspace(0, 20000, 161)), layout=layout)
    table = prepared(campaign)[1].table
    assert table.header(table.response) == "rate (signal/s)"
    assert table.readings[6:].sum() == pytest.approx(table.readings[:6].sum(), rel=0.15)
    with pytest.raises(InputError, match="signal's own units"):
        campaign.add(plate(0.02), layout=layout, **ABSORBANCE)


def test_a_gain_from_plateaus_starts_no_campaign(start, layout):
    with pytest.raises(InputError, match=r"plateaus.*--extinction"):
        start(plate(0.3), layout=layout)


def test_later_plates_get_the_options_of_the_start(start, layout):
    options = {"layout": layout, "initial_rates": True, "dead_time": "10s", "skip": "20s", **ABSORBANCE}
    campaign = start(plate(0.1), exclude="curve=A1", **options)
    campaign.add(plate(0.1, 1), layout=layout)
    campaign.add(pd.DataFrame({"substrate (uM)": [30, 60], "rate (uM/s)": [0.05, 0.07]}))
    expected = [*hm.convert(plate(0.1, 1), **options).readings, 0.05, 0.07]
    assert prepared(campaign)[1].table.readings[5:] == pytest.approx(expected)
    with pytest.raises(InputError, match="readings of round 2"):
        campaign.add(plate(0.1, 1), layout=layout)


def test_a_round_brings_its_calibration_error_and_notes(start, write, layout):
    grids = write(GRIDS, "grids.csv")
    campaign = start(tidy(raw_plate()), layout=grids)
    before, wells = calibration_prior(prepared(campaign)[0]), raw_plate(3)
    rough = tidy({**wells, "D3": 1.3 * wells["D3"], "D4": 0.8 * wells["D4"]}, seed=4)
    campaign.add(rough, layout=grids)
    campaign.add(tidy(raw_plate(5), seed=5), layout=grids)
    problem, job = prepared(campaign)
    assert job.study.calibration_error == open_job(rough, {"layout": grids}).study.calibration_error
    assert calibration_prior(problem) != before
    assert any(note.startswith("Round 2: 6 standards") for note in job.study.notes)
    campaign.drop(round=2)
    assert not any(note.startswith("Round 2") for note in prepared(campaign)[1].study.notes)
    with pytest.raises(InputError, match="nothing calibrates"):
        campaign.add(plate(0.3), layout=layout)


def test_a_campaign_stored_without_the_options_of_its_start_goes_on(start, layout):
    campaign = start(plate(0.3), layout=layout, **ABSORBANCE)
    path = campaign.folder / "step-001" / "step.json"
    path.write_text(json.dumps({key: value for key, value in json.loads(path.read_text()).items() if key != "start"}))
    campaign.add(plate(0.3, 1), layout=layout, **ABSORBANCE)
    assert prepared(campaign)[1].table.count("round") == 2


def test_a_campaign_of_initial_rates_takes_its_own_wells(tmp_path, layout):
    options = {"layout": layout, "initial_rates": True, "goal": "km", "wells": 2, "draws": 200, **ABSORBANCE}
    campaign = hm.Campaign.start(tmp_path / "c", plate(0.1), MM, progress=False, **options)
    wells = pd.read_csv(campaign.status().wells_file)
    wells["rate (uM/s)"] = 0.1 / (1 + 25 / wells["substrate (uM)"])
    wells.to_csv(tmp_path / "filled.csv", index=False)
    assert campaign.add(tmp_path / "filled.csv").latest["measured_wells"] == 8

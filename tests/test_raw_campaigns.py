"""Campaigns on raw plates, whose rounds must all come to one scale."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from support import MM, hill
from test_bench import (
    ABSORBANCE,
    COUPLED_LEVELS,
    GAIN,
    GRIDS,
    LEVELS,
    TIME,
    VMAX,
    coupled,
    made,
    raw_plate,
    series,
    tidy,
)

import halfmax as hm
from halfmax.errors import InputError
from halfmax.workflow import campaigns
from halfmax.workflow.campaign_files import read_steps
from halfmax.workflow.opening import open_job
from halfmax.workflow.preparation import prepare
from halfmax.workflow.rounds import job_of


@pytest.fixture
def layout(write):
    return write("substrate (uM),1,2,3,4,5,6\nA," + ",".join(map(str, LEVELS)) + "\n", "row.csv")


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Without the fits, which say nothing of how tables are taken."""
    monkeypatch.setattr(campaigns, "_decision", lambda *_: ({}, None))
    return lambda data, model=MM, **options: hm.Campaign.start(tmp_path / "c", data, model, progress=False, **options)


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


def test_each_round_is_scaled_by_its_own_controls(start, write):
    layout = write("inhibitor (nM),1,2,3,4\nA,1,10,100,1000\nB,high control,high control,low,low\n", "doses.csv")

    def screen(top, ic50):
        shares = {f"A{n}": 1 / (1 + 10 ** (n - 1) / ic50) for n in range(1, 5)} | {"B1": 1, "B2": 1, "B3": 0, "B4": 0}
        return tidy({well: (1e-4 + top * share) * TIME for well, share in shares.items()}, noise=1e-6)

    campaign = start(screen(1e-3, 10), "dose-response", layout=layout)
    campaign.add(screen(3e-3, 100), layout=layout)
    table = prepared(campaign)[1].table
    assert table.readings[table.numbers("inhibitor") == 10] == pytest.approx([50, 100 / 11], abs=0.1)
    with pytest.raises(InputError, match="Give its controls"):
        campaign.add(screen(2e-3, 10), layout=write("inhibitor (nM),1,2\nA,1,10\n", "bare.csv"))


def nadh_plate(gain, time=TIME):
    return series(lambda level: 0.05 + gain * (100 - coupled(level, time=time)), COUPLED_LEVELS, time=time, noise=1e-4)


def test_each_round_is_scaled_by_the_cofactor_that_it_uses_up(start):
    campaign = start(nadh_plate(GAIN), cofactor="100uM", dead_time="10s")
    campaign.add(nadh_plate(2 * GAIN))
    table = prepared(campaign)[1].table
    assert (table.header("rate"), table.count("round")) == ("rate (uM/s)", 2)
    assert table.readings == pytest.approx(hill(table.numbers("substrate"), 2 * VMAX, 400), rel=0.06)
    with pytest.raises(InputError, match="nothing calibrates"):
        campaign.add(nadh_plate(GAIN, TIME / 10))


def test_a_later_round_is_read_once(start, layout, monkeypatch):
    campaign = start(plate(0.3), layout=layout, **ABSORBANCE)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(plate(0.3, 1).to_csv(index=False).encode())))
    campaign.add("-", layout=layout)
    assert prepared(campaign)[1].table.count("round") == 2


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

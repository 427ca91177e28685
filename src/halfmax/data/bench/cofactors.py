"""Whether a signal follows a cofactor such as NADH, which may run out first and which no rate law knows of."""

import numpy as np

from halfmax.arrays import Flags, Floats
from halfmax.data.bench.curves import Outline
from halfmax.data.bench.serving import plates_of
from halfmax.data.dataset import Dataset, rows_by_label
from halfmax.data.tracks import Tracks
from halfmax.data.units import factor_or_one

# A column, so that a table which is stored or printed before it is fitted still has it.
APPARENT_COFACTOR = "apparent_cofactor"
# Using this share of a cofactor at ten times its km slows the enzyme by 2%.
SAFE_SHARE = 0.2
# Amounts of substrate must span this factor to show what scales with them.
LEAST_RANGE = 1.9
# Under this share of what was expected, pipetting doesn't explain an amount.
_SHORT = 0.8


def substrate_to_use(tracks: Tracks) -> Floats:
    """The product that each curve's substrates allow, in the unit of the readings. A blank has no limit."""
    table, most = tracks.dataset, np.full(len(tracks), np.inf)
    for name in (name for name in ("substrate", "substrate_b") if name in table.columns):
        amounts = tracks.numbers(name) * factor_or_one(table.unit(name), table.unit(table.response))
        most = np.minimum(most, np.where(amounts > 0, amounts, np.inf))
    return most


def with_apparent_cofactor(product: Dataset, signal: Floats | None = None) -> Dataset:
    """With the cofactor's amount, if the curves show one. `signal` is as it was read, blanks and all, over its gain."""
    if "substrate" not in product.columns:
        return product
    amounts = np.full(len(product), np.inf)
    for rows in rows_by_label(plates_of(product)).values():
        plate = product.take(rows)
        amounts[rows] = _ceiling(Tracks.of(plate))
        if signal is not None and "substrate_b" not in plate.columns:
            raw = plate.with_column(plate.response, signal[rows], plate.unit(plate.response))
            amounts[rows] = np.minimum(amounts[rows], _stock(Tracks.of(raw)))
    if np.isinf(amounts).all():
        return product
    # Plates of one assay hold the same cofactor, whether or not it shows on each.
    amounts[np.isinf(amounts)] = amounts[np.isfinite(amounts)].max()
    return product.with_column(APPARENT_COFACTOR, amounts, product.unit(product.response))


def _ceiling(tracks: Tracks) -> float:
    """Where the highest curves end, if they do so with substrate left and no inhibitor to stop them."""
    outline, substrate = Outline.of(tracks), substrate_to_use(tracks)
    ended = outline.has_ended & np.isfinite(substrate) & (outline.rise > 0)
    is_top = outline.rise > _SHORT * np.nanmax(np.append(outline.rise, 0))
    capped = ended & is_top
    if "inhibitor" in tracks.dataset.columns:
        capped &= tracks.numbers("inhibitor") == 0
    if not capped.any():
        return np.inf
    # Lower curves show what a used-up substrate gives, even if it is impure or the calibration is off.
    yields = outline.rise / substrate
    full = min(float(np.quantile(yields[ended & ~is_top], 0.75)), 1) if (ended & ~is_top).any() else 1
    richest = capped & (substrate == substrate[capped].max())
    return float(np.median(outline.rise[richest])) if np.median(yields[richest]) < _SHORT * full else np.inf


def _stock(tracks: Tracks) -> float:
    """Where a falling signal starts, if that is not the substrate's own and a good part of it is used."""
    outline, substrate = Outline.of(tracks), substrate_to_use(tracks)
    wells = np.isfinite(substrate) & (outline.start > 0)
    if outline.direction > 0 or not wells.any():
        return np.inf
    stock, fall = float(np.median(outline.start[wells])), float(np.max(-outline.rise[wells]))
    is_other = _are_alike(outline.start, substrate, wells) or np.median((outline.start / substrate)[wells]) < _SHORT
    # A signal that falls far past zero has had its start taken off already.
    return stock if is_other and SAFE_SHARE * stock < fall < stock / _SHORT else np.inf


def may_follow_cofactor(table: Dataset) -> bool:
    """For a signal of unknown gain: curves end alike, or a falling signal starts alike, whatever the substrate."""
    if "substrate" not in table.columns:
        return False
    tracks = Tracks.of(table)
    outline, substrate = Outline.of(tracks), tracks.numbers("substrate")
    starts_alike = outline.direction < 0 and _are_alike(outline.start, substrate, outline.start > 0)
    return starts_alike or _are_alike(np.abs(outline.rise), substrate, outline.has_ended)


def _are_alike(sizes: Floats, substrate: Floats, wells: Flags) -> bool:
    wells = wells & (substrate > 0)
    if not wells.any() or substrate[wells].max() <= LEAST_RANGE * substrate[wells].min():
        return False
    high = wells & (substrate >= np.median(np.unique(substrate[wells])[:-1]))
    return bool(np.polyfit(np.log(substrate[high]), np.log(sizes[high]), 1)[0] < 0.4)

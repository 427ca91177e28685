"""Simulated plates and rates whose faults differ on purpose from what halfmax assumes. They use none of its code."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

VMAX, KM = 100.0, 10.0


@dataclass(frozen=True)
class Series:
    """Twofold dilutions down from `top` times km. Errors are sds, as shares."""

    top: float = 4
    levels: int = 6
    repeats: int = 2
    h: float = 1
    pipetting: float = 0.03
    dilution_step: float = 0.015

    def pipetted(self, rng):
        """Each well's label, and its true substrate and vmax."""
        wells, label = (
            self.levels * self.repeats,
            np.repeat(self.top * KM / 2.0 ** np.arange(self.levels), self.repeats),
        )
        built_up = np.cumsum(np.append(0, rng.normal(0, self.dilution_step, self.levels - 1)))
        substrate = label * np.exp(np.repeat(built_up, self.repeats) + rng.normal(0, self.pipetting, wells))
        return label, substrate, VMAX * np.exp(rng.normal(0, self.pipetting, wells))

    def time_to_half(self, seed):
        """The top label of a fresh series, and when its well has made half as much product, by the integrated law."""
        [label, *_], [substrate, *_], [vmax, *_] = self.pipetted(np.random.default_rng([seed, 1]))
        return label, (label / 2 - KM * np.log1p(-label / 2 / substrate)) / vmax


@dataclass(frozen=True)
class Rates(Series):
    """With several `days`, each has its own series, and its own activity and km."""

    top: float = 8
    levels: int = 8
    repeats: int = 1
    noise: float = 0.005
    days: int = 1
    daily_vmax: float = 0.15
    daily_km: float = 0.05

    def simulate(self, seed):
        rng, tables = np.random.default_rng(seed), []
        for day in range(self.days):
            label, substrate, vmax = self.pipetted(rng)
            activity, affinity = np.exp(rng.normal(0, [self.daily_vmax, self.daily_km]) * (self.days > 1))
            rate = activity * vmax / (1 + (affinity * KM / substrate) ** self.h)
            rate += rng.normal(0, self.noise * VMAX, len(rate))
            tables.append(pd.DataFrame({"day": day + 1, "substrate (uM)": label, "rate (uM/min)": rate}))
        return pd.concat(tables, ignore_index=True)


@dataclass(frozen=True)
class Plate(Series):
    """Read for `run` times km/vmax."""

    readings: int = 60
    run: float = 6
    gain: float = 0.01
    # These are shares of the largest signal; the two drifts are over the whole run.
    noise: float = 0.002
    random_walk: float = 0.003
    linear_drift: float = 0.003
    proportional_noise: float = 0.003

    def simulate(self, seed):
        rng, wells = np.random.default_rng(seed), self.levels * self.repeats
        label, substrate, vmax = self.pipetted(rng)
        time = np.linspace(0, self.run * KM / VMAX, self.readings)
        dead_time = rng.uniform(0.05, 0.25, wells) * KM / VMAX

        def rate(_, made):
            left = np.maximum(substrate - made, 0) ** self.h
            return vmax * left / (KM**self.h + left)

        curve = solve_ivp(rate, (0, time[-1] + dead_time.max()), 0 * label, dense_output=True, rtol=1e-9, atol=1e-9).sol
        signal = np.array([curve(time + dead_time[well])[well] for well in range(wells)])
        signal *= np.exp(rng.normal(0, self.gain, (wells, 1)))
        size, shape = signal.max(), signal.shape
        drift = np.cumsum(rng.normal(0, self.random_walk / np.sqrt(self.readings), shape), axis=1)
        drift += rng.normal(0, self.linear_drift, (wells, 1)) * time / time[-1] + rng.normal(0.02, 0.01, (wells, 1))
        signal += size * drift + rng.normal(0, np.hypot(self.noise * size, self.proportional_noise * signal))
        return pd.DataFrame(
            {
                "curve": np.repeat([f"well {well + 1}" for well in range(wells)], self.readings),
                "substrate (uM)": np.repeat(label, self.readings),
                "time (min)": np.tile(time, wells),
                "product (uM)": signal.ravel(),
            }
        )

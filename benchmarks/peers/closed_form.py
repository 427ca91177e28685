"""The integrated Michaelis-Menten law for PyMC."""

import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad


def substrate_left(start, vmax_times_time, km):
    """km times Wright's omega, by two Newton steps. Differentiating only the last gives the exact gradient."""
    argument = pt.maximum(pt.log(start / km) + (start - vmax_times_time) / km, -30)

    def newton(omega):
        return omega * (1 + argument - pt.log(omega)) / (1 + omega)

    rough = pt.softplus(argument)
    return km * newton(disconnected_grad(newton(rough * (1 - pt.log1p(rough) / (2 + rough)))))

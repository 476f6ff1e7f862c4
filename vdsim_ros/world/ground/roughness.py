"""Random road profiles with a given spectrum."""

from math import ceil, log2

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.scene.world.ground import LONGEST_WAVE, Psd

# A profile repeats after this distance.
PERIOD_M = 4096.0
_REFERENCE_WAVE = 0.1  # cycles/m
_SAMPLES_PER_WAVE = 8


def density(psd: Psd, waves: Floats) -> Floats:
    """The one-sided spectral density [m^3] at these spatial frequencies [cycles/m]."""
    if psd.type == "table":
        return np.exp(np.interp(np.log(waves), np.log(psd.n), np.log(psd.gd)))
    past_break = np.maximum(waves / psd.n_break, 1.0) if psd.n_break else 1.0
    first_slope = (psd.gd_n0 or 0.0) * (waves / _REFERENCE_WAVE) ** -psd.waviness
    return np.asarray(first_slope * past_break ** (psd.waviness - psd.waviness_high))


def rms_height(psd: Psd) -> float:
    """The root mean square height of a spectrum's profiles [m]."""
    return float(np.sqrt((_waves(psd)[1] ** 2).sum() / 2))


def _waves(psd: Psd) -> tuple[Floats, Floats]:
    """The spatial frequencies that fit into the period, and their amplitudes."""
    shortest = psd.n_max or (10.0 if psd.type == "table" else 4.0)
    count = 2 ** ceil(log2(PERIOD_M * shortest * _SAMPLES_PER_WAVE))
    waves = np.arange(count // 2 + 1) / PERIOD_M
    edges = np.clip([waves - 0.5 / PERIOD_M, waves + 0.5 / PERIOD_M], LONGEST_WAVE, shortest)
    return waves, np.sqrt(2 * density(psd, edges.mean(axis=0)) * (edges[1] - edges[0]))


def profiles(psd: Psd, seed: int) -> Floats:
    """The left and the right track over one period: a height and a slope for each sample.

    Only the phases are random, so every seed gives the spectrum's own RMS height.
    """
    waves, amplitudes = _waves(psd)
    # Drawn wave by wave, so that a wider band only adds to the same road.
    turns = np.random.Generator(np.random.PCG64(seed)).random((len(waves), 2)).T
    heights = amplitudes * np.exp(2j * np.pi * turns) * (len(waves) - 1)
    return np.stack([np.fft.irfft(heights), np.fft.irfft(2j * np.pi * waves * heights)], axis=-1)

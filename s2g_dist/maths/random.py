"""Randomness that depends on what it is for, never on which task asks first."""

import zlib

import numpy as np

from s2g_dist.maths.compiled import inlined


def generator(seed: int, purpose: str, *numbers: int) -> np.random.Generator:
    return np.random.default_rng([seed % 2**64, zlib.crc32(purpose.encode()), *numbers])


@inlined
def mix(value: int | np.integer) -> np.uint64:
    """SplitMix64's output function: 64 well-mixed bits from a counter."""
    bits = np.uint64(value) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def below(bits: np.uint64, count: int) -> np.int64:
    """A number in [0, count) from the low 32 of `bits`."""
    return np.int64(((bits & np.uint64(0xFFFFFFFF)) * np.uint64(count)) >> np.uint64(32))

"""One bit for each byte of a block, so that a test of 64 bytes is one operation."""

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]
Places = NDArray[np.intp]


def flags_as_bits(flags: NDArray[np.bool_]) -> Bits:
    packed = np.packbits(flags, bitorder="little")
    return np.concatenate((packed, np.zeros(-len(packed) % 8, np.uint8))).view("<u8")


def after(bits: Bits, first: int = 0) -> Bits:
    """Each bit moved one place on."""
    moved: Bits = bits << 1 | np.concatenate((np.array([first], np.uint64), bits[:-1] >> 63))
    return moved


def running_parity(bits: Bits) -> Bits:
    """Set where an odd number of bits is set up to here, as from an opening quote until its closing one."""
    for shift in (1, 2, 4, 8, 16, 32):
        bits = bits ^ bits << np.uint64(shift)
    odd_so_far = np.bitwise_xor.accumulate(bits >> 63)
    bits[1:] ^= -odd_so_far[:-1]
    return bits


def bit_at(bits: Bits, places: Places) -> NDArray[np.bool_]:
    return np.asarray(bits[places >> 6] >> (places & 63).astype(np.uint64) & 1, np.bool_)


def count_before(bits: Bits, places: Places) -> Places:
    words, rest = places >> 6, bits[places >> 6] >> (places & 63).astype(np.uint64)
    return np.asarray(np.cumsum(np.bitwise_count(bits), dtype=np.intp)[words] - np.bitwise_count(rest), np.intp)

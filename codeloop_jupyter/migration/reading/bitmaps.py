"""One bit for each byte of a block, so that a test of 64 bytes is one operation."""

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]
Places = NDArray[np.intp]


def to_bits(flags: NDArray[np.bool_]) -> Bits:
    packed = np.packbits(flags, bitorder="little")
    padding = np.zeros(-len(packed) % 8, np.uint8)
    return np.concatenate((packed, padding)).view("<u8")


def after(bits: Bits, first: int = 0) -> Bits:
    """Set at each place that follows a set one. `first` is the bit at the first place."""
    moved: Bits = bits << 1 | np.concatenate((np.array([first], np.uint64), bits[:-1] >> 63))
    return moved


def running_parity(bits: Bits) -> Bits:
    """Set where an odd number of bits is set up to here, as from an opening quote until its closing one."""
    # First within each word. Then a word is inverted if those before it are odd: the negative of 1 is all ones.
    for shift in (1, 2, 4, 8, 16, 32):
        bits = bits ^ (bits << np.uint64(shift))
    odd_so_far = np.bitwise_xor.accumulate(bits >> 63)
    bits[1:] ^= -odd_so_far[:-1]
    return bits


def _rest_of_word(bits: Bits, places: Places) -> Bits:
    """For each place, the bits of its word from there on."""
    rest: Bits = bits[places >> 6] >> (places & 63).astype(np.uint64)
    return rest


def bit_at(bits: Bits, places: Places) -> NDArray[np.bool_]:
    return np.asarray(_rest_of_word(bits, places) & 1, np.bool_)


def count_before(bits: Bits, places: Places) -> Places:
    """For each place, how many bits are set before it."""
    up_to_word_end = np.cumsum(np.bitwise_count(bits), dtype=np.intp)[places >> 6]
    return np.asarray(up_to_word_end - np.bitwise_count(_rest_of_word(bits, places)), np.intp)

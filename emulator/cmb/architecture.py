"""The sizes of the Conv1D network."""

from dataclasses import dataclass
from itertools import pairwise

from emulator.cmb.curve import OUTPUTS

WIDTH = 3


@dataclass(frozen=True)
class Architecture:
    """The bins, the filters of each convolution, and the dense widths.

    Ours halve the bins with strides and use SiLU. With `paper`, the network is that of arXiv:2101.10360: plain
    bins, max-pooling, ReLU, and the squared error of δχ² as the loss.
    """

    bins: int = 47
    filters: tuple[int, ...] = (16, 24)
    dense: tuple[int, ...] = (96, 96)
    paper: bool = False

    def multiplications(self) -> int:
        """What one history costs. It is 0 if the convolutions leave no bin."""
        length, depth, total = self.bins, 2, 0
        for filters in self.filters:
            places = length - WIDTH + 1
            length = places // 2 if self.paper else (places + 1) // 2
            total, depth = total + (places if self.paper else length) * WIDTH * depth * filters, filters
        widths = (length * depth, *self.dense, OUTPUTS)
        return (total + sum(a * b for a, b in pairwise(widths))) * (length > 0)

"""The comparisons of one study's arms under a Normal model: see `compiled.Comparer`."""

import numpy as np

from armwise.kernels.arrays import Floats, Integers
from armwise.kernels.jit import kernel
from armwise.kernels.quick.study import answer
from armwise.models.normal_posterior import SCALE, posteriors_of


@kernel
def compare(
    question: int,
    tally: Floats,
    arms: Integers,
    margin: float,
    exactly: bool,
    table: Floats,
    out: Floats,
) -> float:
    posteriors = posteriors_of(tally, table)[arms]
    for place in range(len(arms)):
        if not posteriors[place, SCALE]:
            return np.nan
    return answer(question, posteriors, table[0][:0], margin, exactly, out)

"""The comparisons of one study's arms under a Dirichlet model: see `compiled.Comparer`."""

import numpy as np

from armwise.kernels.arrays import Floats, Integers
from armwise.kernels.jit import kernel
from armwise.kernels.quick.study import answer
from armwise.models.dirichlet_table import (
    COMPONENTS,
    END_CELL,
    FIRST_CELL,
    HEADER,
    PRIOR,
    SPAN,
    VALUE,
)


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
    components = int(table[HEADER, COMPONENTS])
    alpha, values = np.empty((len(arms), components)), table[VALUE][:components]
    for place, arm in enumerate(arms):
        for component in range(components):
            alpha[place, component] = table[PRIOR + arm, component]
            for cell in range(int(table[FIRST_CELL, component]), int(table[END_CELL, component])):
                alpha[place, component] += tally[arm, cell]
    return answer(question, alpha, values, margin / table[HEADER, SPAN], exactly, out)

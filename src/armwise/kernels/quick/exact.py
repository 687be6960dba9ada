"""The last resort: the exact kernels, compiled only if a run needs them."""

from armwise.kernels.arrays import Floats
from armwise.kernels.deferred import deferred
from armwise.kernels.dirichlet_exact import dirichlet_beats, dirichlet_best, dirichlet_range_below
from armwise.kernels.jit import kernel
from armwise.kernels.normal_exact import normal_beats, normal_best, normal_range_below
from armwise.kernels.questions import BEST, RANGE_BELOW
from armwise.kernels.signatures import MATRIX, NOTHING, NUMBER, VECTOR, WHOLE


@deferred(NOTHING(WHOLE, MATRIX, VECTOR, NUMBER, VECTOR))
@kernel
def answer_exactly(question: int, arms: Floats, values: Floats, margin: float, out: Floats) -> None:
    """Fill `out` as `study.answer` does, from `arms[arm, parameter]`."""
    if question == RANGE_BELOW:
        if len(values):
            out[0] = dirichlet_range_below(arms, values, margin)
        else:
            out[0] = normal_range_below(arms, margin)
        return
    if question == BEST:
        answers = dirichlet_best(arms, values) if len(values) else normal_best(arms)
    elif len(values):
        answers = dirichlet_beats(arms, values, 0, margin)
    else:
        answers = normal_beats(arms, 0, margin)
    for place in range(len(answers)):
        out[place] = answers[place]

"""How well Markov chains mix: split R-hat and effective sample sizes (Vehtari and others, 2021).

These are arviz-stats' numbers. It takes many times as long over them as a small fit takes, so it
is asked only about chains that stay correlated for very long.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from armwise.kernels.arrays import Floats, Integers
from armwise.kernels.jit import outlined, step
from armwise.kernels.lanes import WIDTH, double, load, total

_MOST_LAGS = 1024
_TAILS = 0.05, 0.95


class Mixing(NamedTuple):
    r_hat: float  # rank-normalised, and the larger of that for the draws and for their spread
    ess_bulk: float
    ess_tail: float


def mixing(draws: Floats, levels: Sequence[float] = ()) -> tuple[list[float], Mixing]:
    """For finite `draws[chain, draw]`, with at least 4 in a chain.

    It has to sort them, so it first gives their quantiles at any `levels`.
    """
    halves = _split(draws)
    values, (bulk, folded) = halves.ravel(), np.empty((2, *halves.shape))
    order, ranked = values.argsort(), np.empty((2, halves.size))
    spare = np.empty((2, halves.size), np.int64)
    _rank(values, order, _scores(halves.size), ranked, spare, bulk.ravel(), folded.ravel())
    ordered = ranked[0] if halves.size == draws.size else np.sort(draws, axis=None)
    # Everything up to a quantile is everything up to the draw at or below it.
    tails = [halves <= ordered[int(tail * (draws.size - 1))] for tail in _TAILS]
    (r_hat, ess), (spread_r_hat, _) = _of_halves(bulk), _of_halves(folded, sized=False)
    ess_tail = min(_of_halves(tail.astype(np.float64))[1] for tail in tails)
    quantiles = []
    for level in levels:
        place, part = divmod(level * (draws.size - 1), 1)
        below, above = ordered[int(place)], ordered[int(place) + (part > 0)]
        quantiles.append(float(below + part * (above - below)))
    return quantiles, Mixing(max(r_hat, spread_r_hat), ess, ess_tail)


def effective_size(series: Floats) -> float:
    """M / (1 + 2 Σ ρ) for the mean of `series[chain, draw]`, with at least 4 in a chain."""
    return _of_halves(_split(series))[1]


def _split(draws: Floats) -> Floats:
    """Each chain's two halves, side by side."""
    half = draws.shape[1] // 2
    if draws.shape[1] % 2:
        draws = np.delete(draws, half, axis=1)
    return np.ascontiguousarray(draws, np.float64).reshape(-1, half)


@lru_cache(maxsize=2)
def _scores(count: int) -> Floats:
    """Blom's Normal scores of the ranks 1, 1½, 2, …, as ties share their ranks."""
    from scipy.special import ndtri

    scores: Floats = ndtri((np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))
    return scores


def _of_halves(halves: Floats, sized: bool = True) -> tuple[float, float]:
    length = halves.shape[1]
    lags = min(length, _MOST_LAGS) * sized
    centred = np.zeros((len(halves), length + lags + WIDTH))
    means = halves.sum(axis=1, keepdims=True) / length
    np.subtract(halves, means, out=centred[:, :length])
    r_hat, time = _correlate(centred, means.ravel(), length, lags)
    if sized and math.isnan(time):
        from arviz_stats.base import array_stats

        chains = halves.reshape(-1, 2 * length)
        return r_hat, float(array_stats.ess(chains, chain_axis=0, draw_axis=1, method="mean"))
    return r_hat, halves.size / time


@step
def _correlate(centred: Floats, means: Floats, length: int, lags: int) -> tuple[float, float]:
    """R-hat, and the autocorrelation time, which is NaN if `lags` do not show it.

    The autocorrelations are summed in pairs while those stay positive, and no pair may exceed the
    one before it (Geyer, 1992).
    """
    grand = between = 0.0
    for chain in range(len(means)):
        grand += means[chain] / len(means)
    for chain in range(len(means)):
        between += (means[chain] - grand) * (means[chain] - grand) / (len(means) - 1)
    variance = _covariance(centred, length, 0)
    within, pooled = variance * length / (length - 1), variance + between
    r_hat, time, lowest = math.sqrt(pooled / within), -1.0, math.inf
    if not pooled > 0:
        return r_hat, 1.0
    for pair_number in range((lags + 1) // 2):
        lag = 2 * pair_number
        even = 1 - (within - _covariance(centred, length, lag)) / pooled if lag else 1.0
        pair = even + 1 - (within - _covariance(centred, length, lag + 1)) / pooled
        if pair <= 0 or lag + 4 >= length:
            time += even if even > 0 or pair >= 0 else 0.0
            least = 1 / math.log10(len(means) * length)
            return r_hat, time if time > least else least
        lowest = pair if pair < lowest else lowest
        time += 2 * lowest
    return r_hat, math.nan


@outlined
def _covariance(centred: Floats, length: int, lag: int) -> float:
    """Averaged over the chains, each of which is followed by zeros."""
    products = double(0)
    for chain in range(len(centred)):
        for block in range((length + WIDTH - 1) // WIDTH):
            rest = centred[chain, block * WIDTH :]
            products += load(rest) * load(rest[lag:])
    return total(products) / (len(centred) * length)  # type: ignore[no-any-return]


@step
def _rank(
    values: Floats,
    order: Integers,
    scores: Floats,
    ranked: Floats,
    spare: Integers,
    bulk: Floats,
    folded: Floats,
) -> None:
    """The Normal scores of the values, and of their distances from the median."""
    count, ordered, distances, by_distance = len(values), ranked[0], ranked[1], spare[1]
    for place in range(count):
        ordered[place] = values[order[place]]
    _score(ordered, order, scores, spare[0], bulk)
    # The farthest of those left is always at one end, so the distances need no sorting.
    median, low, high = (ordered[count // 2 - 1] + ordered[count // 2]) / 2, 0, count - 1
    for back in range(count):
        below, above = median - ordered[low], ordered[high] - median
        lower = below > above
        distances[count - 1 - back] = below if lower else above
        by_distance[count - 1 - back] = order[high + (low - high) * lower]
        low, high = low + lower, high - 1 + lower
    _score(distances, by_distance, scores, spare[0], folded)


@outlined
def _score(ordered: Floats, order: Integers, scores: Floats, firsts: Integers, out: Floats) -> None:
    """Ties are common and irregular, so it finds their ends by arithmetic and not by branching."""
    first, last = 0, len(ordered) - 1
    for place in range(len(ordered)):
        first += (place - first) * (ordered[place] != ordered[place - 1])
        firsts[place] = first
    for back in range(len(ordered)):
        place = len(ordered) - 1 - back
        out[order[place]] = scores[firsts[place] + last]
        last += (place - 1 - last) * (firsts[place] == place)

"""Tells a pattern from luck."""

from math import exp, lgamma, log


def at_least(hits: int, trials: int, share: float) -> float:
    """The chance of so many hits or more, if each trial hits with probability `share`. It is 1 up to the mean."""
    if hits <= trials * share:
        return 1.0
    if share <= 0:
        return 0.0
    ways = lgamma(trials + 1) - lgamma(hits + 1) - lgamma(trials - hits + 1)
    total = term = exp(ways + hits * log(share) + (trials - hits) * log(1 - share))
    # Summed here because importing scipy's would triple the time that `failsig signatures` takes.
    for count in range(hits, trials):
        term *= (trials - count) / (count + 1) * share / (1 - share)
        total += term
        if term <= total * 1e-9:
            break
    return min(total, 1.0)

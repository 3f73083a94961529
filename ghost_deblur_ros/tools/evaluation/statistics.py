"""Intervals and tests over per-picture values."""

from collections.abc import Sequence

import numpy as np
from scipy import stats


def mean_with_interval(values: Sequence[float]) -> dict[str, float | None]:
    """`interval` is half the width of Student's 95% interval."""
    half = float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)) if len(values) > 1 else None
    return {"mean": float(np.mean(values)), "interval": half, "count": len(values)}


def paired_p(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Of a two-sided paired t-test; None where the differences do not vary."""
    differences = np.subtract(first, second)
    return (
        float(stats.ttest_1samp(differences, 0).pvalue) if len(differences) > 1 and differences.std() > 1e-12 else None
    )

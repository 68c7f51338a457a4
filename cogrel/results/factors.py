"""A suite's factors, as coordinates of a cube of results."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from cogrel.results.records import TestRecord


def factors_of(cells: Iterable[tuple[Any, TestRecord]]) -> list[str]:
    return list(dict.fromkeys(name for _, test in cells for name in test.levels))


def factor_coordinate(table: pd.DataFrame, name: str, codes: dict[str, Any]) -> tuple[list[str], Any]:
    """Give each condition its level, or each suite, task and condition if a name has several levels."""
    is_numeric = pd.api.types.is_numeric_dtype(table[name])
    levels = table[name] if is_numeric else table[name].map(str, na_action="ignore").fillna("")
    is_one_each = levels.groupby(table["condition"]).nunique(dropna=False).max() == 1
    over = ["condition"] if is_one_each else ["suite", "task", "condition"]
    shape = [codes[dimension].max() + 1 for dimension in over]
    array = np.full(shape, np.nan) if is_numeric else np.full(shape, "", object)
    array[tuple(codes[dimension] for dimension in over)] = levels
    return over, array.astype(levels.dtype) if is_numeric and not np.isnan(array).any() else array

"""Declare an estimator's parameters once, each with its default and its allowed values."""

import dataclasses
import math
import numbers
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(kw_only_default=True)
def estimator(cls: type[T]) -> type[T]:
    """Turn a class's annotated attributes into the keyword constructor that scikit-learn expects."""
    return dataclasses.dataclass(cls, kw_only=True, repr=False, eq=False)


def number(default: float, low: float = 0, high: float = math.inf, *, above: bool = False) -> Any:
    """A finite number from `low` (excluded if `above`) to `high`; a whole one if the default is."""
    whole = isinstance(default, int)

    def allowed(value: Any) -> bool:
        if isinstance(value, bool) or not isinstance(value, numbers.Integral if whole else numbers.Real):
            return False
        value = float(value)
        return math.isfinite(value) and low <= value <= high and not (above and value == low)

    wanted = f"{'an integer' if whole else 'a number'} {'above' if above else 'of at least'} {low}"
    wanted += f" and at most {high}" if math.isfinite(high) else ""
    return dataclasses.field(default=default, metadata={"allowed": allowed, "wanted": wanted})


def choice(default: object, *others: object) -> Any:
    """One of the given values; the first is the default."""
    options = (default, *others)
    return dataclasses.field(default=default, metadata={"allowed": options.__contains__, "wanted": f"one of {options}"})


def check_settings(model: Any) -> None:
    """Raise a ValueError that names the first parameter with a value it cannot take."""
    for field in dataclasses.fields(model):
        value = getattr(model, field.name)
        if field.metadata and not field.metadata["allowed"](value):
            raise ValueError(
                f"The parameter {field.name!r} of {type(model).__name__} must be "
                f"{field.metadata['wanted']}; got {value!r}."
            )

"""Label the user's own target data: the work behind ``tlcore adapt``."""

from tlcore.adapt.fitting.model import Model, load_model
from tlcore.adapt.options import Columns
from tlcore.adapt.result import Result
from tlcore.adapt.run import adapt

__all__ = ["Columns", "Model", "Result", "adapt", "load_model"]

"""Transfer-learning estimators in scikit-learn's style, and an open study of them.

The public names are listed in ``__init__.pyi``. Each loads on first use, because torch is slow to import.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, _public = lazy_loader.attach_stub(__name__, __file__)
# A star import leaves the subpackages out, since it would overwrite a variable such as `data`.
__all__ = [name for name in _public if name not in {"adapt", "data", "report", "study"}]

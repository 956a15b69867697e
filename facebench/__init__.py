"""Face-analysis experiments from a YAML config.

`run`, `load` and `compare` are the Python API. The estimators are importable from here too.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from facebench.classifiers import CLASSIFIERS, REGRESSORS
from facebench.errors import InputError
from facebench.garbage import rare_collections
from facebench.methods import METHODS

if TYPE_CHECKING:
    from facebench.api import Result, compare, load, run

__version__ = "0.1.0"
__all__ = ["InputError", "Result", "compare", "load", "run"]

_ESTIMATORS = (*METHODS.values(), *CLASSIFIERS.values(), *REGRESSORS.values())
# Everything is imported on first use, which keeps `facebench --help` instant.
_PUBLIC = {
    **{path.partition(":")[2]: path for path in _ESTIMATORS},
    **{name: f"facebench.api:{name}" for name in ("Result", "compare", "load", "run")},
}


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'facebench' has no attribute '{name}'")
    with rare_collections():
        globals()[name] = found = resolve_name(_PUBLIC[name])
    return found


def __dir__() -> list[str]:
    return sorted({*globals(), *_PUBLIC})

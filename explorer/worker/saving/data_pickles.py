"""Values that msgpack cannot hold: loading their pickles if these hold only data, and showing them."""

import io
import pickle
import sys
import zlib
from collections.abc import Callable
from typing import Any

from ..conventions import TYPE
from ..errors import Refused
from ..reloading.sources import is_users
from .content import PLAIN

_CONTAINERS = {
    "builtins": {"set", "frozenset", "complex", "range", "slice", "list", "dict", "tuple", "int", "float", "str"},
    "collections": {"OrderedDict", "defaultdict", "Counter", "deque"},
    "fractions": {"Fraction"},
    "types": {"SimpleNamespace"},
    "datetime": {"timezone"},
    "numpy": {"ndarray", "dtype", "_reconstruct", "_frombuffer", "scalar"},
    "pandas": {
        *("DataFrame", "Series", "BlockManager", "SingleBlockManager", "_unpickle_block"),
        *("Index", "RangeIndex", "MultiIndex", "DatetimeIndex", "_new_Index", "_new_DatetimeIndex"),
        *("Categorical", "CategoricalDtype", "DatetimeArray", "StringArray", "StringDtype"),
        *("__pyx_unpickle_NDArrayBacked", "_unpickle_timestamp"),
    },
}
"""By package, since releases move these between its modules."""


def load_data(blob: bytes, is_data: Callable[[str, str], bool]) -> Any:
    """Nothing is imported. `is_data` judges a module and a name. The project's own classes count as data too."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            is_known = is_data(module, name) or name in _CONTAINERS.get(module.partition(".")[0], ())
            found = getattr(sys.modules.get(module), name, None)
            if found is not None and (is_known or (isinstance(found, type) and is_users(found.__module__))):
                return found
            raise Refused(
                f"the thread holds a pickle that names {module}.{name}, which is neither known data nor a class of"
                " the project that the graph's code imports. Run the thread through its server"
            )

    return Unpickler(io.BytesIO(blob)).load()


def showable(value: Any, around: tuple[int, ...] = ()) -> Any:
    """With each part that msgpack cannot hold described by its fields, or else by its `repr`."""
    kind, data = PLAIN.dumps_typed(value)
    if kind != "pickle":
        return value
    if id(value) in around:
        return "(itself)"
    around = (*around, id(value))
    if isinstance(value, dict):
        return {key if isinstance(key, str) else repr(key): showable(item, around) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [showable(item, around) for item in value]
    if is_users(type(value).__module__) and hasattr(value, "__dict__"):
        return {TYPE: type(value).__name__} | {name: showable(item, around) for name, item in vars(value).items()}
    text = repr(value)
    return f"{text} (checksum {zlib.crc32(data):08x})" if "..." in text else text  # two values may be cut alike

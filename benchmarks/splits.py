"""Every public set is split by document, article or dialogue. Only `tune` is read or fitted on."""

import hashlib
from typing import Literal

Split = Literal["tune", "test"]


def split_of(name: str, quarter: bool = False) -> Split:
    """With `quarter`, only a quarter is kept for testing: for small sets whose failures had to be read."""
    digest = hashlib.sha256(name.encode()).digest()
    return "test" if digest[0] % 2 and (digest[1] % 2 or not quarter) else "tune"

"""Every public set is halved by document, article or dialogue. Only `tune` is read or fitted on."""

import hashlib
from typing import Literal

Split = Literal["tune", "test"]


def split_of(name: str) -> Split:
    return "test" if hashlib.sha256(name.encode()).digest()[0] % 2 else "tune"

"""A cache that is as fast as a dict, cannot outgrow its bound, and may be shared between threads."""

from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Memo(dict[K, V]):
    """`memo[key]` is `compute(key)`. When it holds `most` results it forgets them all."""

    __slots__ = ("compute", "most")

    def __init__(self, compute: Callable[[K], V], most: int = 4096) -> None:
        self.compute, self.most = compute, most

    def __missing__(self, key: K) -> V:
        value = self.compute(key)
        if len(self) >= self.most:
            self.clear()
        self[key] = value
        return value

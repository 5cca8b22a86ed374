"""A cache for results that are not those of one plain function, where `lru_cache` doesn't fit."""


class Memo[Key, Value](dict[Key, Value]):
    """A dictionary that forgets everything when it is full."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity

    def remember(self, key: Key, value: Value) -> Value:
        if len(self) >= self._capacity:
            self.clear()
        self[key] = value
        return value

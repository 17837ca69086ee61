"""What a model call counts against a budget."""

from typing import Protocol


class Budget(Protocol):
    def check(self) -> None:
        """Before each model call. Raises TurnFailed."""

    def charge(self, usage: dict[str, int], /) -> None: ...


class NoBudget:
    def check(self) -> None:
        return

    def charge(self, _usage: dict[str, int], /) -> None:
        return


def cost(usage: dict[str, int]) -> int:
    """What was read from a provider's cache counts a tenth, which is about what it costs."""
    return usage.get("input_tokens", 0) + usage.get("output_tokens", 0) - usage.get("cache_read_tokens", 0) * 9 // 10

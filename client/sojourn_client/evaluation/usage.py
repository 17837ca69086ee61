"""Tokens, and what they cost."""

from collections import Counter
from collections.abc import Iterable, Mapping

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, NonNegativeInt

from sojourn.agent.config import ModelChoice
from sojourn_client.evaluation.suite import Price

_PRICE_LISTS = {"anthropic": "anthropic", "bedrock": "aws", "google": "google", "openai": "openai"}


class Usage(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    input_tokens: NonNegativeInt = 0
    """The whole input, of which the cache's shares are parts."""
    output_tokens: NonNegativeInt = 0
    cache_read_tokens: NonNegativeInt = 0
    cache_write_tokens: NonNegativeInt = 0
    cost: NonNegativeFloat | None = None
    """In US dollars, if the price is known."""

    @property
    def counts(self) -> dict[str, int]:
        return self.model_dump(exclude={"cost"})

    def at(self, price: Price) -> "Usage":
        cached_price = price.input if price.cached_input is None else price.cached_input
        fresh = (self.input_tokens - self.cache_read_tokens) * price.input
        millionths = fresh + self.cache_read_tokens * cached_price + self.output_tokens * price.output
        return self.model_copy(update={"cost": millionths / 1e6})


def total(usages: Iterable[Usage | None]) -> Usage | None:
    """Its cost is known only if that of every part is."""
    known = [usage for usage in usages if usage]
    costs = [usage.cost for usage in known if usage.cost is not None]
    counts = sum((Counter(usage.counts) for usage in known), Counter[str]())
    return Usage(**counts, cost=sum(costs) if len(costs) == len(known) else None) if known else None


class Tokens:
    """What one model has used in one trial."""

    def __init__(self, model: ModelChoice | None, price: Price | None = None) -> None:
        self._model = model
        self._price = price
        self._calls: list[Usage] = []

    def add(self, counts: Mapping[str, int]) -> None:
        """Each call is priced alone, since some prices rise with the length of the prompt."""
        usage = Usage(**{name: count for name, count in counts.items() if name in Usage.model_fields})
        if usage.input_tokens or usage.output_tokens:
            self._calls.append(usage.at(self._price) if self._price else _at_list_price(usage, self._model))

    @property
    def usage(self) -> Usage | None:
        return total(self._calls)


def _at_list_price(usage: Usage, model: ModelChoice | None) -> Usage:
    """By the list that comes with the models' library, which asks no server. It does not know yours."""
    if not model or not model.model_id or model.base_url or model.provider not in _PRICE_LISTS:
        return usage
    import genai_prices

    try:
        counts, provider = genai_prices.Usage(**usage.counts), _PRICE_LISTS[model.provider]
        cost = genai_prices.calc_price(counts, model.model_id, provider_id=provider).total_price
    except (LookupError, ValueError):
        return usage
    return usage.model_copy(update={"cost": float(cost)})

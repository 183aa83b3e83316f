"""What tokens cost, from the price list that ships inside genai-prices. Nothing is downloaded."""

import genai_prices

from framekeep.shared.messages import Usage
from framekeep.shared.settings import Price

SAME_PRICE = {"claude-opus-5-6": "claude-opus-5-5", "claude-sonnet-5-6": "claude-sonnet-5-5"}
"""Models that are missing from the list, and cost the same as one that is on it."""


def cost_of(
    usage: Usage,
    provider: str,
    model_id: str,
    price: Price | None = None,
    *,
    base_url: str | None = None,
    hour_cache: bool = False,
) -> float | None:
    """The dollars that one request costs, or None where the price is unknown.

    The price of a model of the provider "chat" is that of the service at `base_url`. A given
    `price` wins over the list. `hour_cache` says that the cache was written for an hour, which
    costs more.
    """
    if price is not None:
        return _at_price(usage, price)
    tokens = genai_prices.Usage(
        input_tokens=max(usage.input_tokens, usage.cache_read_tokens + usage.cache_write_tokens),
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        cache_write_1h_tokens=usage.cache_write_tokens if hour_cache else None,
    )
    try:
        if provider in ("anthropic", "openai"):
            listed = SAME_PRICE.get(model_id, model_id)
            found = genai_prices.calc_price(tokens, listed, provider_id=provider)
        elif provider == "chat" and base_url:
            found = genai_prices.calc_price(tokens, model_id, provider_api_url=base_url)
        else:
            return None
    except LookupError:
        return None
    return float(found.total_price)


def _at_price(usage: Usage, price: Price) -> float:
    fresh = max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens)
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    return (
        fresh * price.input
        + usage.cache_read_tokens * read
        + usage.cache_write_tokens * write
        + usage.output_tokens * price.output
    ) / 1_000_000

"""What tokens cost, from the price list that ships inside genai-prices. Nothing is downloaded."""

from dataclasses import replace

from framekeep.shared.messages import Usage
from framekeep.shared.settings import Price

SAME_PRICE = {"claude-opus-5-6": "claude-opus-5-5", "claude-sonnet-5-6": "claude-sonnet-5-5"}
"""Models that are missing from the list, and cost the same as one that is on it."""
LISTED_AS = {
    "anthropic": "anthropic",
    "openai": "openai",
    "bedrock": "aws",
    "vertex": "google",
    "foundry": "azure",
    "azure": "azure",
}
"""The list's name for each provider."""
CACHE_READ_SHARE = 0.1
CACHE_WRITE_SHARE = 1.25
HOUR_CACHE_WRITE_SHARE = 2.0
"""Of the input price, where the `price` setting and the list leave the cache's prices open."""
CAUTIOUS_PRICE = Price(input=10, output=50)
"""For an estimate, when nothing else shows what a model that is paid for costs."""
_SAMPLE = 1_000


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
    if price is None:
        return _listed(usage, provider, model_id, base_url, hour_cache)
    fresh = cached = None
    if price.cache_read is None and usage.cache_read_tokens:
        fresh = _listed(Usage(_SAMPLE), provider, model_id, base_url, False)
        cached = _listed(Usage(_SAMPLE, 0, _SAMPLE), provider, model_id, base_url, False)
    read_share = cached / fresh if fresh and cached else CACHE_READ_SHARE
    return at_price(usage, price, hour_cache=hour_cache, read_share=read_share)


def _listed(
    usage: Usage, provider: str, model_id: str, base_url: str | None, hour_cache: bool
) -> float | None:
    # Here, since it is a sixth of the time to start, and most players have no price.
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=max(usage.input_tokens, usage.cache_read_tokens + usage.cache_write_tokens),
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        cache_write_1h_tokens=usage.cache_write_tokens if hour_cache else None,
    )
    try:
        if provider in LISTED_AS:
            prefix, claude, rest = model_id.partition("claude-")
            listed = prefix + SAME_PRICE.get(claude + rest, claude + rest)
            found = genai_prices.calc_price(tokens, listed, provider_id=LISTED_AS[provider])
        elif provider == "chat" and base_url:
            found = genai_prices.calc_price(tokens, model_id, provider_api_url=base_url)
        else:
            return None
    except LookupError:
        return None
    return float(found.total_price)


def at_price(
    usage: Usage, price: Price, *, hour_cache: bool = False, read_share: float = CACHE_READ_SHARE
) -> float:
    """A price that names cache reads, and no cache writes, charges nothing extra for writing."""
    fresh = max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens)
    read, write = price.cache_read, price.cache_write
    if write is None:
        write = price.input * (CACHE_WRITE_SHARE if read is None else 1)
    if read is None:
        read = price.input * read_share
    if hour_cache:
        write = max(write, price.input * HOUR_CACHE_WRITE_SHARE)
    return (
        fresh * price.input
        + usage.cache_read_tokens * read
        + usage.cache_write_tokens * write
        + usage.output_tokens * price.output
    ) / 1_000_000


def known_cost(total: Usage, price: Price | None) -> float | None:
    """A run that was played before its model had a price counts at the one that it has now."""
    if total.cost is None and price and (total.input_tokens or not (price.input or price.output)):
        return at_price(total, price)
    return total.cost


def charged(usage: Usage, cost: float | None) -> Usage:
    """`usage` at this cost, which is labelled as an estimate if its tokens are."""
    return replace(usage, cost=cost, estimated_cost=(cost or 0.0) * usage.estimated_requests)

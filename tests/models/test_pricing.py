import pytest

from framekeep.models.pricing import cost_of
from framekeep.shared.messages import Usage
from framekeep.shared.settings import Price

USAGE = Usage(100_000, 1_000, cache_read_tokens=90_000, cache_write_tokens=4_000)


@pytest.mark.parametrize(
    ("model", "price", "per_million"),
    [
        ("anthropic/claude-opus-5-5", None, (4, 0.2, 5, 20)),
        ("anthropic/claude-opus-5-6", None, (4, 0.2, 5, 20)),
        ("openai/gpt-6.2-sol", None, (2, 0.1, 2.5, 10)),
        ("openai/gpt-6.2-sol", Price(input=1, output=3, cache_read=0), (1, 0, 1, 3)),
        ("chat/local", Price(input=1, output=3, cache_write=2), (1, 0.1, 2, 3)),
        ("anthropic/claude-opus-5-6", Price(input=2, output=3), (2, 0.1, 2.5, 3)),
        ("anthropic/claude-unlisted", Price(input=2, output=3), (2, 0.2, 2.5, 3)),
    ],
)
def test_each_kind_of_token_has_its_price(model, price, per_million):
    fresh, read, write, output = per_million
    expected = (6_000 * fresh + 90_000 * read + 4_000 * write + 1_000 * output) / 1e6
    assert cost_of(USAGE, *model.split("/"), price) == pytest.approx(expected)


@pytest.mark.parametrize("model", ["anthropic/nonesuch", "chat/gpt-6.2-sol", "other/gpt-6.2-sol"])
def test_an_unknown_price_is_none(model):
    assert cost_of(USAGE, *model.split("/"), base_url="http://127.0.0.1:8000/v1") is None

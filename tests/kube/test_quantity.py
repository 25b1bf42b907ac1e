import random
from fractions import Fraction

import pytest

from kubectl_rollsafe.kube import quantity
from tools.patchcheck import samples


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("1000m", "1"),
        (0.5, "500m"),
        ("1024Mi", "1Gi"),
        ("1.5Gi", "1536Mi"),
        ("1073741824", "1073741824"),
        (1000, "1k"),
        ("0.0001", "100u"),
        ("1e3", "1e3"),
        ("0.1n", "1n"),
        ("0.5Ki", "512"),
        ("+5", "+5"),
        ("1000E", "1"),
    ],
)
def test_canonical(given, stored):
    assert quantity.canonical(given) == stored


def test_equal_amounts_may_be_spelled_differently():
    assert quantity.equal("1Gi", 1073741824)
    assert not quantity.equal("1Gi", "1G")


@pytest.mark.parametrize(
    "amount",
    ["", "1K", "1 Gi", "1gi", "1e", "1.2.3", "٣", "1\n", True, None, [1], float("nan"), 1e999],
)
def test_not_a_quantity(amount):
    with pytest.raises(ValueError, match="quantity"):
        quantity.parse(amount)


@pytest.mark.parametrize("amount", ["1e999999999", "1e-999999999", "9" * 10**6], ids=len)
def test_an_absurd_size_is_refused_and_not_computed(amount):
    with pytest.raises(ValueError, match="quantity"):
        quantity.parse(amount)


def test_the_canonical_form_is_stable_and_keeps_the_amount():
    rng = random.Random(1)
    checked = 0
    for _ in range(5000):
        text = str(samples.quantity(rng))
        try:
            parsed = quantity.parse(samples.damaged(text, rng) if rng.random() < 0.3 else text)
        except ValueError:
            continue
        if abs(parsed.value) < 2**63 - 1:
            checked += 1
            assert (parsed.value / Fraction(1, 10**9)).denominator == 1
            again = quantity.parse(str(parsed))
            assert again.value == parsed.value
            assert quantity.canonical(str(again)) == str(again)
    assert checked > 2000

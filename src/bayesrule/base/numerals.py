"""Numbers as a reader would write them."""

from fractions import Fraction

from bayesrule.base.language import _


def percent(share: float) -> str:
    """Never 0% or 100% for what is only nearly so."""
    if 0 < share < 0.0001 or 0.9999 < share < 1:
        return _("under 0.01%") if share < 0.5 else _("over 99.99%")
    return f"{share:.1%}" if 0.001 <= share <= 0.999 or share in (0, 1) else f"{share:.2%}"


def fraction(value: float, largest: int = 200) -> str:
    """A fraction if `value` is one with a denominator up to `largest`, or else four digits."""
    near = Fraction(value).limit_denominator(largest)
    return str(near) if abs(near - value) < 1e-13 * value else f"{value:.4g}"


def count_text(weight: float) -> str:
    """A number of rows, which weights can make fractional."""
    return f"{weight:,.0f}" if weight == round(weight) or weight >= 100 else f"{weight:.3g}"

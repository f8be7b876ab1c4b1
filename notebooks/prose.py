"""Sentences whose numbers, and whose verbs, come from the records."""

from IPython.display import Markdown


def say(*sentences: str) -> Markdown:
    return Markdown(" ".join(sentences))


def change(points: float) -> str:
    """Such as ``gains 4.2 points``."""
    if not round(points, 1):
        return "gains nothing"
    return f"{'gains' if points >= 0 else 'loses'} {abs(points):.1f} points"


def versus(points: float) -> str:
    """Such as ``0.8 points below``."""
    return f"{abs(points):.1f} points {'above' if points >= 0 else 'below'}"


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]])) or "none"


def counted(number: int, noun: str) -> str:
    """Such as ``1 seed`` or ``1,600 runs``."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"

"""A line chart on logarithmic axes, as SVG."""

import math
from collections.abc import Iterator, Mapping
from html import escape
from itertools import cycle

_WIDTH, _HEIGHT = 720, 400
_LEFT, _RIGHT, _TOP, _BOTTOM = 80, 540, 20, 345
_STROKES = [("#0b62c4", "none"), ("#0b62c4", "6 4"), ("#b4530a", "6 4"), ("#b4530a", "none")]


def log_log_svg(lines: Mapping[str, Mapping[int, float]], x_title: str, y_title: str) -> str:
    """Each line maps x to y."""
    xs = sorted({x for line in lines.values() for x in line})
    powers = [math.log10(y) for line in lines.values() for y in line.values()]
    lowest, highest = math.floor(min(powers)), math.floor(max(powers)) + 1

    def across(x: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * math.log(x / xs[0], xs[-1] / xs[0]), 1)

    def down(y: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (math.log10(y) - lowest) / (highest - lowest), 1)

    def shapes() -> Iterator[str]:
        yield f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="white"/>'
        for y in (10**power for power in range(lowest, highest + 1)):
            yield f'<path d="M{_LEFT} {down(y)}H{_RIGHT}" stroke="#ddd"/>'
            yield _text(_LEFT - 8, down(y) + 4, f"{y:,}", "end")
        yield from (_text(across(x), _BOTTOM + 20, f"{x:,}") for x in xs)
        yield _text((_LEFT + _RIGHT) / 2, _HEIGHT - 12, x_title)
        yield f'<g transform="rotate(-90)">{_text(-(_TOP + _BOTTOM) / 2, 20, y_title)}</g>'
        for row, ((name, line), (colour, dashes)) in enumerate(zip(lines.items(), cycle(_STROKES))):
            points, key = [(across(x), down(y)) for x, y in line.items()], _TOP + 10 + 22 * row
            path = f"M{'L'.join(f'{x} {y}' for x, y in points)}M{_RIGHT + 15} {key}h28"
            stroke = f'stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
            yield f'<path d="{path}" fill="none" {stroke}/>'
            yield from (f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>' for x, y in points)
            yield _text(_RIGHT + 50, key + 4, name, "start")

    size = f'viewBox="0 0 {_WIDTH} {_HEIGHT}" width="{_WIDTH}" height="{_HEIGHT}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">'
    return "\n".join([opening, *shapes(), "</svg>\n"])


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" font-size="13" text-anchor="{anchor}">{escape(text)}</text>'

"""A bar chart of the lead over each peer, as SVG, on a log scale with the targets marked."""

import math
from typing import NamedTuple

WIDTH, LEFT, RIGHT, TOP, ROW = 640, 150, 560, 44, 40
MET, MISSED, INK, FAINT = "#2a78b5", "#d9822b", "#222", "#ddd"


class Bar(NamedTuple):
    workload: str
    peer: str
    lead: float
    target: float


def draw(bars: list[Bar]) -> str:
    """Bars start at 1, where both are equally fast."""
    powers = [0, *(math.log10(value) for bar in bars for value in (bar.lead, bar.target))]
    low, high, bottom = math.floor(min(powers)), math.ceil(max(powers)), TOP + ROW * len(bars)

    def place(value: float) -> int:
        return round(LEFT + (RIGHT - LEFT) * (math.log10(value) - low) / (high - low))

    title = "How many times faster infoyield is. Black marks are the targets."
    parts = [f"<title>{title}</title>", '<rect width="100%" height="100%" fill="white"/>']
    parts.append(_text(WIDTH // 2, 24, title, "middle"))
    for tick in (10.0**power for power in range(low, high + 1)):
        parts.append(_box(place(tick), TOP, 1, bottom - TOP, FAINT))
        parts.append(_text(place(tick), bottom + 18, f"{tick:,g}×", "middle"))
    for y, bar in zip(range(TOP, bottom, ROW), bars, strict=True):
        start, end = sorted((place(1), place(bar.lead)))
        parts += [
            _text(LEFT - 10, y + 18, bar.workload.replace("-", " "), "end"),
            _text(LEFT - 10, y + 32, f"against {bar.peer}", "end", size=11),
            _box(start, y + 10, end - start, 20, MET if bar.lead >= bar.target else MISSED),
            _box(place(bar.target) - 1, y + 5, 3, 30, INK),
            _text(WIDTH - 16, y + 25, f"{bar.lead:.1f}×", "end"),
        ]
    frame = f'viewBox="0 0 {WIDTH} {bottom + 30}" width="{WIDTH}" font-family="sans-serif"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {frame} fill="{INK}">'
    return "\n".join([opening, *parts, "</svg>\n"])


def _box(x: int, y: int, width: int, height: int, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{colour}"/>'


def _text(x: int, y: int, words: str, anchor: str, size: int = 13) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" font-size="{size}">{words}</text>'

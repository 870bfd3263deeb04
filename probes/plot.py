"""The layer sweep as an SVG, which needs no plotting library."""

import math
from collections.abc import Collection, Mapping, Sequence
from html import escape
from typing import Any

_WIDTH, _HEIGHT = 640, 340
_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 620, 40, 290
_LINE, _CHOSEN, _GRID = "#2b6cb0", "#c05621", "#dddddd"


def sweep_svg(sweep: Sequence[Mapping[str, Any]], chosen: Collection[int], model: str) -> str:
    """Held-out AUROC by layer, with the folds' range as a band and the probe's layers marked."""
    first, last = sweep[0]["layer"], sweep[-1]["layer"]
    floor = min(5, math.floor(10 * min(point["lowest"] for point in sweep)))

    def x(layer: int) -> float:
        return float(
            round(_LEFT + (_RIGHT - _LEFT) * (layer - first + 0.5) / (last - first + 1), 1)
        )

    def y(auroc: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (10 * auroc - floor) / (10 - floor), 1)

    def path(key: str) -> list[str]:
        return [f"{x(point['layer'])},{y(point[key])}" for point in sweep]

    parts = [_text(_WIDTH / 2, 22, f"Held-out AUROC of a logistic probe: {model}")]
    for tenth in range(floor, 11):
        level = y(tenth / 10)
        parts.append(f'<path d="M{_LEFT} {level}H{_RIGHT}" stroke="{_GRID}"/>')
        parts.append(_text(_LEFT - 20, level + 4, f"{tenth / 10:.1f}"))
    band = " ".join(path("lowest") + path("highest")[::-1])
    parts.append(f'<polygon points="{band}" fill="{_LINE}" opacity="0.15"/>')
    parts.append(f'<polyline points="{" ".join(path("auroc"))}" fill="none" stroke="{_LINE}"/>')
    for index, point in enumerate(sweep):
        layer = point["layer"]
        size, colour = (5, _CHOSEN) if layer in chosen else (3, _LINE)
        parts.append(
            f'<circle cx="{x(layer)}" cy="{y(point["auroc"])}" r="{size}" fill="{colour}"/>'
        )
        if index % math.ceil(len(sweep) / 20) == 0:
            parts.append(_text(x(layer), _BOTTOM + 18, str(layer)))
    caption = "Layer. Band: lowest to highest fold. Large dots: the probe's layers."
    parts.append(_text(_WIDTH / 2, _HEIGHT - 10, caption))
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" '
        f'width="{_WIDTH}" font-family="sans-serif" font-size="12" text-anchor="middle">'
    )
    return "\n".join([head, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])


def _text(x: float, y: float, words: str) -> str:
    return f'<text x="{x}" y="{y}">{escape(words)}</text>'

"""Small line charts as inline SVG, so that a report needs no plotting library."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from html import escape

from edgevoice.names import printable

WIDTH, HEIGHT = 460, 370
LEFT, RIGHT, TOP, BOTTOM = 58, WIDTH - 16, 54, HEIGHT - 46


@dataclass(frozen=True, slots=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: Sequence[float]
    warp: Callable[[float], float] = float

    def share(self, value: float) -> float:
        """How far along the axis a value lies. One beyond an end is drawn at that end."""
        low, high = self.warp(self.low), self.warp(self.high)
        return (self.warp(min(max(value, self.low), self.high)) - low) / (high - low)


class Chart:
    def __init__(self, title: str, x: Axis, y: Axis) -> None:
        self._title, self._x, self._y = printable(title), x, y
        self._legend_x = LEFT
        self._parts = [
            _text(LEFT, 18, self._title, 'class="title"'),
            _text((LEFT + RIGHT) / 2, HEIGHT - 8, x.label, 'text-anchor="middle"'),
            _text(-(TOP + BOTTOM) / 2, 16, y.label, 'text-anchor="middle" transform="rotate(-90)"'),
        ]
        for tick in x.ticks:
            self.line([(tick, y.low), (tick, y.high)], "grid")
            self._parts.append(
                _text(self._at(tick, y.low)[0], BOTTOM + 17, f"{tick:g}", 'text-anchor="middle"')
            )
        for tick in y.ticks:
            self.line([(x.low, tick), (x.high, tick)], "grid")
            self._parts.append(
                _text(LEFT - 7, self._at(x.low, tick)[1] + 4, f"{tick:g}", 'text-anchor="end"')
            )

    def line(self, points: Iterable[tuple[float, float]], style: str) -> None:
        path = " ".join("{:.1f},{:.1f}".format(*self._at(*point)) for point in points)
        self._parts.append(f'<polyline class="{style}" points="{path}"/>')

    def dot(self, x: float, y: float, style: str) -> None:
        across, down = self._at(x, y)
        self._parts.append(f'<circle class="{style}" cx="{across:.1f}" cy="{down:.1f}" r="4.5"/>')

    def legend(self, name: str, style: str) -> None:
        x = self._legend_x
        self._parts += [f'<polyline class="{style}" points="{x},36 {x + 16},36"/>', _text(x + 20, 40, name)]
        self._legend_x += 32 + 7 * len(name)

    def svg(self) -> str:
        opening = f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{escape(self._title)}">'
        return opening + "".join(self._parts) + "</svg>"

    def _at(self, x: float, y: float) -> tuple[float, float]:
        return LEFT + (RIGHT - LEFT) * self._x.share(x), BOTTOM - (BOTTOM - TOP) * self._y.share(y)


def _text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{escape(words)}</text>'

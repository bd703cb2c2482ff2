"""A canvas with smooth edges, for the envs' frames."""

import functools
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]
Point = tuple[float, float]

PAPER = (250, 249, 245)
FAINT = (226, 224, 216)
GREY = (150, 153, 160)
INK = (44, 50, 64)
BLUE = (52, 120, 198)
GREEN = (46, 160, 110)
ORANGE = (232, 104, 48)
YELLOW = (242, 184, 56)

# Pillow draws hard edges, so we draw this many times too large and average down.
_OVERSAMPLING = 3


def blend(first: Colour, second: Colour, share: float) -> Colour:
    """The colour that lies `share` of the way from `first` to `second`."""
    red, green, blue = (round(a + share * (b - a)) for a, b in zip(first, second, strict=True))
    return red, green, blue


class Canvas:
    """A picture drawn in the task's own units, with y upward. Only text is sized in pixels.

    Args:
        low: The lower left corner of what must be in view.
        high: Its upper right corner. The view is centred in the frame and never stretched.
        size: The frame's width and height in pixels. Video encoders want multiples of 16.
    """

    def __init__(self, low: Point, high: Point, size: tuple[int, int] = (480, 480)) -> None:
        width, height = (side * _OVERSAMPLING for side in size)
        self._scale = min(width / (high[0] - low[0]), height / (high[1] - low[1]))
        self._left = width / 2 - self._scale * (low[0] + high[0]) / 2
        self._top = height / 2 + self._scale * (low[1] + high[1]) / 2
        self._image = Image.new("RGB", (width, height), PAPER)
        self._pen = ImageDraw.Draw(self._image)

    @property
    def pixel(self) -> float:
        """The length of one pixel, in the task's units."""
        return _OVERSAMPLING / self._scale

    def disc(self, centre: Point, radius: float, colour: Colour) -> None:
        """Fill a circle."""
        x, y = centre
        self._pen.ellipse(self._box((x - radius, y - radius), (x + radius, y + radius)), colour)

    def rectangle(self, corner: Point, opposite: Point, colour: Colour, radius: float = 0) -> None:
        """Fill an upright rectangle, with corners rounded by `radius`."""
        self._pen.rounded_rectangle(self._box(corner, opposite), radius * self._scale, colour)

    def polygon(self, points: Iterable[Point], colour: Colour) -> None:
        """Fill a polygon."""
        self._pen.polygon([self._at(point) for point in points], colour)

    def line(self, points: Iterable[Point], width: float, colour: Colour) -> None:
        """Join the points by a line with round ends and bends."""
        path = list(points)
        self._pen.line([self._at(point) for point in path], colour, round(width * self._scale))
        for point in path:
            self.disc(point, width / 2, colour)

    def text(
        self, at: Point, text: str, size: float = 14, colour: Colour = INK, anchor: str = "mm"
    ) -> None:
        """Write ASCII text. `anchor` is Pillow's: "mm" centres, "lm" and "rm" align a side."""
        self._pen.text(self._at(at), text, colour, _font(size * _OVERSAMPLING), anchor)

    def cells(self, corner: Point, opposite: Point, colours: np.ndarray) -> None:
        """Fill a rectangle with a (rows, columns, 3) grid of colours, first row on top."""
        left, top, right, bottom = self._box(corner, opposite)
        size = max(right - left, 1), max(bottom - top, 1)
        grid = Image.fromarray(colours.astype(np.uint8)).resize(size, Image.Resampling.NEAREST)
        self._image.paste(grid, (left, top))

    def frame(self) -> np.ndarray:
        """The picture, as a (height, width, 3) array of uint8."""
        return np.array(self._image.reduce(_OVERSAMPLING))

    def _at(self, point: Point) -> tuple[int, int]:
        return round(self._left + self._scale * point[0]), round(self._top - self._scale * point[1])

    def _box(self, corner: Point, opposite: Point) -> tuple[int, int, int, int]:
        (x1, y1), (x2, y2) = self._at(corner), self._at(opposite)
        return min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)


@functools.cache
def _font(size: float) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)

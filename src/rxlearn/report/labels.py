"""Where each box's label goes on the spectrogram, so that no label covers another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

# Pixels, as the style sheet sets a label.
_HEIGHT, _CHARACTER, _PADDING = 19.0, 7.0, 16.0


@dataclass(frozen=True)
class Box:
    """Edges as shares of the picture, from its top left corner."""

    left: float
    top: float
    right: float
    bottom: float

    def overlaps(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom - 1e-9 and other.top < self.bottom - 1e-9


def _places(box: Box, width: float, height: float) -> Iterator[Box]:
    """Places that touch the box, best first."""
    above, below = box.top - 1.1 * height, box.bottom + 0.1 * height
    middle = (box.top + box.bottom - height) / 2
    corners = [(box.left, above), (box.left, below), (box.right, middle), (box.left - width, middle)]
    corners += [(box.right - width, above), (box.right - width, below), (box.left, box.top)]
    for left, top in corners:
        left, top = min(max(left, 0), 1 - width), min(max(top, 0), 1 - height)
        yield Box(left, top, left + width, top + height)


def place(boxes: Sequence[Box], lengths: Sequence[int], size: tuple[int, int]) -> list[Box | None]:
    """A place for each label of `lengths` characters, or None where earlier ones left no room.

    `size` is the least (width, height) in pixels at which the picture is shown.
    """
    taken: list[Box] = []
    places: list[Box | None] = []
    for box, length in zip(boxes, lengths, strict=True):
        options = _places(box, (length * _CHARACTER + _PADDING) / size[0], _HEIGHT / size[1])
        free = [option for option in options if not any(map(option.overlaps, taken))]
        # A label that lies on another box would seem to be that box's.
        best = min(free, key=lambda option: sum(map(option.overlaps, boxes)), default=None)
        places.append(best)
        taken += [best] if best else []
    return places

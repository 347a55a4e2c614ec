"""Where edges meet a node. dot aims them all at its centre, so that their marks pile up."""

import numpy as np

CORNER_RADIUS = 4.0
MARK_LENGTH = 8.0
PORT_GAP = 8.5
_BEND_LENGTH = 50.0


def spread_ends(routes: list[np.ndarray], centre: np.ndarray, size: tuple[float, float]) -> None:
    """Slide the starts of `routes` along a node's outline, in place, to part their marks."""
    start = np.array([route[0] for route in routes]) - centre
    outward = np.array([route[1] - route[0] for route in routes])
    outward /= np.hypot(*outward.T)[:, None]
    sideways = outward[:, ::-1] * (-1, 1)
    # A line further than this from the centre would graze the node, or miss it.
    reach = np.abs(sideways) @ (np.divide(size, 2) - CORNER_RADIUS)
    tips, slide = start, np.zeros(len(routes))
    for _ in range(30):
        offset = (tips * sideways).sum(1)
        slide = np.clip(offset + slide, -reach, reach) - offset
        tips = _onto_outline(tips + slide[:, None] * sideways, outward, size)
        marks = tips + outward * MARK_LENGTH / 2
        apart = marks[:, None] - marks
        overlap = np.maximum(PORT_GAP - np.hypot(*apart.T), 0) * (1 - np.eye(len(tips)))
        if overlap.max() < 0.3:
            break
        push = (np.sign((apart * sideways[:, None]).sum(2)) * overlap).sum(1)
        slide = np.clip(0.35 * push, -2, 2)
    for route, shift in zip(routes, tips - start, strict=True):
        _bend(route, shift)


def _bend(route: np.ndarray, shift: np.ndarray) -> None:
    """Move the start of a route, and what follows it less and less, so that no kink appears."""
    spline = route[1:-1]
    along = np.cumsum([0, *np.hypot(*np.diff(spline, axis=0).T)])
    spline += np.outer(np.maximum(1 - along / min(along[-1], _BEND_LENGTH), 0), shift)
    route[0] += shift
    heading = route[2] - route[0]
    route[1] = route[0] + heading * min(MARK_LENGTH / np.hypot(*heading), 1)


def _onto_outline(points: np.ndarray, outward: np.ndarray, size: tuple[float, float]) -> np.ndarray:
    """Move each point along its direction to the outline of a rounded box around the origin."""
    for _ in range(6):
        beyond = np.abs(points) - np.divide(size, 2) + CORNER_RADIUS
        distance = np.hypot(*np.maximum(beyond, 0).T) + np.minimum(beyond.max(1), 0) - CORNER_RADIUS
        points = points - distance[:, None] * outward
    return points

"""The smallest moves that count, in a series' own unit."""

# Below these a move is not worth anybody's time, or comes from code layout alone.
_UNIT_FLOORS = {"s": 1e-9, "B": 1.0, "count": 1.0}
_PROCESSOR_EVENT_FLOOR = 5.0
_PROCESSOR_EVENTS = ("instruction", "branch", "_hits", "_misses", "cycles")


def absolute_floor(unit: str, metric: str) -> float:
    if unit == "count" and any(event in metric for event in _PROCESSOR_EVENTS):
        return _PROCESSOR_EVENT_FLOOR
    return _UNIT_FLOORS.get(unit, 0.0)

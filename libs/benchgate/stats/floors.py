"""The smallest moves that count, in a series' own unit."""

# Below these a move is not worth anybody's time, or comes from code layout alone.
_UNIT_FLOORS = {"s": 1e-9, "B": 1.0, "count": 1.0}
_INSTRUCTION_FLOOR = 5.0


def absolute_floor(unit: str, metric: str) -> float:
    if unit == "count" and ("instruction" in metric or "branch" in metric):
        return _INSTRUCTION_FLOOR
    return _UNIT_FLOORS.get(unit, 0.0)

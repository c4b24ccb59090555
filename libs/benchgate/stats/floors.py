"""The smallest moves that count, in a series' own unit."""

from benchgate.model.units import counts_collections

# Below these a move is not worth anybody's time, or comes from code layout alone.
_UNIT_FLOORS = {"s": 1e-9, "B": 1.0, "count": 1.0}
_PROCESSOR_EVENT_FLOOR = 5.0
_PROCESSOR_EVENTS = ("instruction", "branch", "_hits", "_misses", "cycles")
# A harness spreads what the set-up allocated over however many iterations it made. That leaves less than
# one machine word, or a small part of an allocation, in each.
_ALLOCATED_BYTES_FLOOR = 8.0
_MEAN_ALLOCATIONS_FLOOR = 0.05
# One collection may fall just inside or just outside the measurement.
_COLLECTIONS_FLOOR = 2.0


def absolute_floor(unit: str, metric: str, *, whole: bool = True) -> float:
    """The default floor. Counts that are not `whole` numbers are means or ratios, which move by fractions."""
    if unit == "B" and metric == "allocated_bytes":
        return _ALLOCATED_BYTES_FLOOR
    if unit == "count" and not whole:
        return _MEAN_ALLOCATIONS_FLOOR if "alloc" in metric else 0.0
    if unit == "count" and counts_collections(metric):
        return _COLLECTIONS_FLOOR
    if unit == "count" and any(event in metric for event in _PROCESSOR_EVENTS):
        return _PROCESSOR_EVENT_FLOOR
    return _UNIT_FLOORS.get(unit, 0.0)

"""A rule's answer, apart from its evidence so that a client without NumPy can use it."""

from enum import IntEnum


class Call(IntEnum):
    """What a rule says of one series."""

    STABLE = 0
    REGRESSED = 1
    IMPROVED = 2
    SUSPECT = 3  # looks worse, and another run can settle it
    INSUFFICIENT = 4  # too little evidence to say

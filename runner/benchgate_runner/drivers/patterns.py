"""Regular expressions that select benchmarks by their names."""

import re


def exactly(*names: str) -> str:
    """Returns a pattern for these names alone. It escapes only what it must, since POSIX refuses other escapes."""
    return "|".join("^" + re.sub(r"[.\[\\()*+?{|^$]", r"\\\g<0>", name) + "$" for name in names)

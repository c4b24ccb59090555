"""Regular expressions that select benchmarks and their files by name."""

import re
from pathlib import PurePath

_OWN = re.compile("(?:unit|perf)?tests?|(?:micro)?bench(?:es|marks?)?|perf", re.IGNORECASE)


def exactly(*names: str) -> str:
    """Returns a pattern for these names alone. It escapes only what it must, since POSIX refuses other escapes."""
    return "|".join("^" + re.sub(r"[.\[\\()*+?{|^$]", r"\\\g<0>", name) + "$" for name in names)


def is_benchmarks_own(path: str) -> bool:
    """Returns whether a file is named or placed as benchmarks are. Any other may hold the code under test as well."""
    *folders, _ = PurePath(path).parts
    words = re.findall("[A-Z]?[a-z]+", PurePath(path).stem)
    return any(_OWN.fullmatch(word) for word in (*folders, *words))

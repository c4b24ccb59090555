"""Regular expressions that select benchmarks and their files by name."""

import re
from pathlib import PurePath

_OWN = re.compile("(?:unit|perf)?tests?|(?:micro)?bench(?:es|marks?)?|perf", re.IGNORECASE)
# No code is compiled or generated from these. Anywhere else, such a file may be a package's data.
_PROSE = re.compile(
    r"(docs?|documentation|changes|changelog[^/]*|news|\.github)/.+\.(md|markdown|rst|adoc|png|jpe?g|gif|svg)"
    r"|[^/]+\.(md|markdown|rst|adoc)|(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGELOG|CHANGES)(\.txt)?"
    r"|.+/(README|CHANGELOG)\.(md|rst)",
    re.IGNORECASE,
)


def exactly(*names: str) -> str:
    """Returns a pattern for these names alone. It escapes only what it must, since POSIX refuses other escapes."""
    return "|".join("^" + re.sub(r"[.\[\\()*+?{|^$]", r"\\\g<0>", name) + "$" for name in names)


def is_benchmarks_own(path: str) -> bool:
    """Returns whether a file is named or placed as benchmarks are. Any other may hold the code under test as well."""
    words = re.findall("[A-Z]?[a-z]+", PurePath(path).stem)
    return is_in_folder_of_tests(PurePath(path)) or any(map(_OWN.fullmatch, words))


def is_in_folder_of_tests(path: PurePath) -> bool:
    return any(_OWN.fullmatch(folder) or folder == "testdata" for folder in path.parts[:-1])


def is_prose(name: str) -> bool:
    """Returns whether the file at this path from the repository's root is only for people to read."""
    return bool(_PROSE.fullmatch(name))

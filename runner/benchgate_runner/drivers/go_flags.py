"""The arguments of `go test`."""

import re
from collections.abc import Sequence

# From `go help build`, `go help test` and `go help testflag`: the flags that take a value, and those that do not.
_BUILD_VALUES = (
    "C|p|(asm|gc|gccgo|ld)flags|buildmode|compiler|installsuffix|mod|modfile|overlay|pgo|pkgdir|tags|toolexec"
)
_BUILD_SWITCHES = "a|race|msan|asan|buildvcs|linkshared|modcacherw|trimpath"
_TEST_VALUES = "cpu|parallel|skip|shuffle|timeout"
_TEST_SWITCHES = "benchmem|short|failfast|fullpath"
# Turns go without these, which choose what runs and for how long, or write files.
_OTHER_VALUES = (
    r"bench|benchtime|count|run|list|o|exec|vet|fuzz\w*|outputdir|trace|covermode|coverpkg"
    r"|(block|cover|cpu|mem|mutex)profile\w*"
)
_OTHER_SWITCHES = "json|v|n|x|work|c|cover"
BUILD, TEST = f"{_BUILD_VALUES}|{_BUILD_SWITCHES}", f"{_TEST_VALUES}|{_TEST_SWITCHES}"


class GoFlags:
    def __init__(self, arguments: Sequence[str]) -> None:
        self.values: dict[str, str] = {}  # Go's own, as they were last given
        self.patterns: list[str] = []
        self.custom: list[str] = []  # the suite's own flags
        words = iter(arguments)
        for word in words:
            flag, equals, value = word.lstrip("-").removeprefix("test.").partition("=")
            if not word.startswith("-"):
                (self.custom or self.patterns).append(word)
            elif flag == "args":
                self.custom += words
            elif re.fullmatch(f"{_BUILD_VALUES}|{_TEST_VALUES}|{_OTHER_VALUES}", flag):
                self.values[flag] = value if equals else next(words, "")
            elif re.fullmatch(f"{_BUILD_SWITCHES}|{_TEST_SWITCHES}|{_OTHER_SWITCHES}", flag):
                self.values[flag] = value or "true"
            else:
                self.custom.append(word)

    def given(self, kinds: str) -> list[str]:
        """Returns the flags whose names match this regular expression."""
        return [f"-{flag}={value}" for flag, value in self.values.items() if re.fullmatch(kinds, flag)]

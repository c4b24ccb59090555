"""Finds a function in the text of a source file, in any language, by its name and the file's indentation."""

import re
from collections.abc import Sequence

_BRACKETS = re.compile(r"\([^()]*\)|<[^<>]*>|\[[^\[\]]*\]|\{[^{}]*\}")
_RECEIVER = re.compile(r"\.\(\*?(\w+)[^()]*\)\.")  # Go's `pkg.(*Type).Method`
_COMMENT = re.compile(r"\s*($|//(?!go:)|#(?!\[)|/\*|\*( |/|$))")
# These stand at the indentation of a function's first line or left of it, and yet do not end the function.
_NO_STATEMENT = re.compile(r"\s*([)\]{}]|where\b|\w+:\s*$)")
_ATTRIBUTE = re.compile(r"\s*(@|#\[|//go:)")
_QUOTED = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_LONG_QUOTED = r"\"{3}[\s\S]*?\"{3}|'{3}[\s\S]*?'{3}"
_PYTHON_PROSE = re.compile(rf"(?<=:\n)[ \t]*r?(?:{_LONG_QUOTED})|(?P<kept>{_LONG_QUOTED}|{_QUOTED})|#.*")
_SLASHES = re.compile(rf"(?P<kept>{_QUOTED}|`[^`]*`)|//(?!go:).*|/\*[\s\S]*?\*/")
_ASSIGNS = re.compile(r"(?:export |pub )?(?:const|var|let|static) (\w+)[^(=]*=|(\w+) *(?::[^=]*)?=")
_C_ASSIGNS = re.compile(r"#define (\w+) |\w[\w:<> *&]*[ *&](\w+)(?:\[\w*\])? *=")
_BEFORE_A_CALL = r"(?!\s*(?:return|if|else|while|for|switch|case|new|throw|await|yield|assert|match)\b)"


def name_parts(function: str) -> list[str]:
    """Returns a function's scopes and its name, without parameters and types."""
    text, before = _RECEIVER.sub(r".\1.", function), ""
    while text != before:
        text, before = _BRACKETS.sub("", text), text
    words = re.sub(r"( const|[ &]+)+$", "", text).split()
    return re.findall(r"[^\W\d][\w$]*", words[-1].rpartition("/")[2]) if words else []


def enclosing_definition(lines: Sequence[str], function: str, place: int) -> int | None:
    """Returns the index of the line that defines this function, given that of any of its lines."""
    if not 0 <= place < len(lines):
        return None
    if _ATTRIBUTE.match(lines[place]):  # Python's functions start at their decorators
        width = _indent(lines[place])
        following = (at for at in range(place, len(lines)) if _is_statement(lines[at]))
        place = next(
            (at for at in following if _indent(lines[at]) <= width and not _ATTRIBUTE.match(lines[at])), place
        )
    enclosing: list[int] = []
    for at in range(place, -1, -1):
        if _is_statement(lines[at]) and (not enclosing or _indent(lines[at]) < _indent(lines[enclosing[-1]])):
            enclosing.append(at)
            if not _indent(lines[at]):
                break
    # A closure has no name in the source, and a recursive call has that of its function.
    for part in reversed(name_parts(function)):
        names_it = re.compile(rf"(?<!class )(?<![\w$]){re.escape(part)}\s*[(<\[=:](?!:)")
        if naming := [at for at in enclosing if names_it.search(lines[at])]:
            return naming[-1]
    return None


def defines(line: str, name: str) -> bool:
    """Returns whether a line of C, or of a language like it, starts this function and does not call or declare it."""
    line = re.sub(r"__attribute__ ?\(\(.*?\)\)+ ?", "", line)
    before = r"(?:\s*[\w\[\"][\w:<>,*&\[\]\" ]*(?:[ *&]|::)|\s*pub\(\w+\) [\w ]+ )?"
    starts = re.match(rf"{_BEFORE_A_CALL}({before}){re.escape(name)}\s*(<.*>)?\(", line)
    return bool(starts) and ("{" in line or ";" not in line)


def without_prose(lines: Sequence[str], file: str) -> list[str]:
    """Returns as many lines, without the comments at their ends and without Python's docstrings."""
    prose = _PYTHON_PROSE if file.endswith((".py", ".pyx")) else _SLASHES
    text = prose.sub(lambda found: found["kept"] or "\n" * found[0].count("\n"), "\n".join(lines))
    return text.split("\n")


def constants_of(lines: Sequence[str], file: str) -> dict[str, str]:
    """Returns the first line of each constant or variable at the file's top level, by its name."""
    assigns = _C_ASSIGNS if re.search(r"\.(c|cc|cpp|cxx|h|hh|hpp)$", file) else _ASSIGNS
    return {found[1] or found[2]: line.strip() for line in lines if (found := assigns.match(line))}


def code_of(lines: Sequence[str], first: int) -> list[str]:
    """Returns the function that starts at this index, with its decorators, and without comments and empty lines."""
    start, width = first, _indent(lines[first])
    while start and _ATTRIBUTE.match(lines[start - 1]):
        start -= 1
    end = first + 1
    while end < len(lines) and not (_is_statement(lines[end]) and _indent(lines[end]) <= width):
        end += 1
    # What closes the class around the last method is not the method's.
    own = (each for each in lines[start:end] if not _COMMENT.match(each) and _indent(each) >= width)
    return [each.rstrip()[width:] for each in own]


def _is_statement(line: str) -> bool:
    return not (_COMMENT.match(line) or _NO_STATEMENT.match(line))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())

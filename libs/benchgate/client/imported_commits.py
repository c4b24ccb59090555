"""Works out which commits an imported file means, their order, and which of them are the branch's."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from benchgate.client.git import Git
from benchgate.formats.model import Origin
from benchgate.v1.records_pb2 import Commit

# Git would take four digits for a hash, and so mistake a build number for a commit now and then.
_SHORTEST_HASH = 7
_HASH = re.compile(rf"[0-9a-fA-F]{{{_SHORTEST_HASH},64}}")
_WHOLE_LINE = 1 << 30


@dataclass(frozen=True, slots=True)
class ImportedCommits:
    ids: dict[str, str]  # by the name that the file gives
    in_git: set[str]
    on_branch: set[str]
    guessed_edges: list[Commit]  # for commits that git lacks, from the order of the file


def place_commits(git: Git | None, origins: Sequence[Origin], branch: str) -> ImportedCommits:
    names = list(dict.fromkeys(origin.commit for origin in origins))
    asked = {name if _HASH.fullmatch(name) else f"refs/tags/{name}": name for name in names}
    known = {asked[name]: found for name, found in git.resolve_all(list(asked)).items()} if git else {}
    ids = _longest_spellings(names) | known
    in_git = set(known.values())

    stated = list(dict.fromkeys(ids[origin.commit] for origin in _of_branch(origins, branch)))
    edges = [
        Commit(id=commit, parents=[parent] if parent else [], inferred=True)
        for parent, commit in pairwise(["", *stated])
        if commit not in in_git
    ]
    # Where git can say what is on the branch, it does: files also hold pull requests' commits unmarked.
    tips = git.branch_tips(branch) if git and in_git else []
    on_branch = in_git.intersection(git.first_parents(tips, _WHOLE_LINE)) if git and tips else set(stated)
    return ImportedCommits(ids, in_git, on_branch, edges)


def _longest_spellings(names: Sequence[str]) -> dict[str, str]:
    """Maps each name to its longest form: a file kept by hand may give one commit both short and in full."""
    hashes = sorted({name.lower() for name in names if _HASH.fullmatch(name)})
    longest = dict(zip(hashes, hashes, strict=True))
    for index in reversed(range(len(hashes) - 1)):
        short = hashes[index]
        longer = [each for each in hashes[index + 1 : index + 3] if each.startswith(short)]
        # Digits alone may be a build number, which is no short form of a higher one.
        if len({longest[each] for each in longer}) == 1 and not short.isdigit():
            longest[short] = longest[longer[0]]
    return {name: longest.get(name.lower(), name) for name in names}


def _of_branch(origins: Sequence[Origin], branch: str) -> list[Origin]:
    """Returns the branch's origins. A file that never names the branch means the one that it names most."""
    pushes = [origin for origin in origins if not origin.pull_request]
    named = Counter(origin.branch for origin in pushes if origin.branch)
    own = branch if branch in named or not named else named.most_common(1)[0][0]
    return [origin for origin in pushes if origin.branch in ("", own)]

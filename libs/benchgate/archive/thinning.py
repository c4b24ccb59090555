"""Drops old samples and profiles from an archive's files."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime

import msgspec

from benchgate.archive.files import decode, encode
from benchgate.history.journal import Journal
from benchgate.history.retention import spared_submissions
from benchgate.model.results import no_samples


def thinned(
    read_files: Callable[[], Iterable[tuple[str, bytes]]], before: datetime
) -> Iterator[tuple[str, tuple[str, bytes]]]:
    """Yields the name of each file that has something to drop, and the file that takes its place."""
    # Each file keeps its own name for the repository, on which its ids depend.
    journal = Journal.of("", (entry for file in read_files() for entry in decode(*file).entries))
    spared = set(spared_submissions(journal))
    for name, data in read_files():
        contents = decode(name, data)
        is_thinner, kept_profiles = False, set[int]()
        for submission in contents.submissions:
            results = contents.results[submission.id]
            if submission.id in spared or submission.run.measure_time.ToDatetime(UTC) >= before:
                kept_profiles.update(each.id for each in submission.profiles)
            elif len(results.samples.values):
                contents.results[submission.id] = msgspec.structs.replace(
                    results, samples=no_samples(len(results))
                )
                is_thinner = True
        profiles = {key: each for key, each in contents.profiles.items() if key in kept_profiles}
        if is_thinner or profiles != contents.profiles:
            yield name, encode(replace(contents, profiles=profiles))

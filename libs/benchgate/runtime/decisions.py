"""Records a decision about a history, and tells the watcher."""

import math
from collections.abc import Sequence

from benchgate.errors import InvalidInput
from benchgate.history.decisions import decision_time
from benchgate.model.limits import MAX_CAUSES, MAX_NAME_CHARACTERS
from benchgate.runtime.host import Host
from benchgate.v1.events_pb2 import DecisionStored
from benchgate.v1.records_pb2 import Cause, Culprit, How, JournalEntry, Signature


def sign(signature: Signature, *, needs_reason: bool = True) -> None:
    """Checks a signature's author and reason, and adds the time."""
    signature.author, signature.reason = signature.author.strip(), signature.reason.strip()
    for field, shortest in (("reason", int(needs_reason)), ("author", 1)):
        if not shortest <= len(getattr(signature, field)) <= MAX_NAME_CHARACTERS:
            raise InvalidInput(f"give the {field} (--{field}), in at most {MAX_NAME_CHARACTERS:,} characters")
    if signature.reason and not any(map(str.isalnum, signature.reason)):
        raise InvalidInput("--reason says nothing; replace it with why this is acceptable")
    signature.time.GetCurrentTime()


def record_decision(host: Host, repository: str, entry: JournalEntry) -> None:
    """Stores the entry, with its time moved past those of all earlier entries."""
    if (decided := decision_time(entry)) is not None:
        with host.store.journals.current(repository) as journal:
            decided.FromNanoseconds(journal.next_time())
    host.store.journals.append(repository, [entry])
    host.bus.publish(DecisionStored(repository=repository))


def attach_culprit(
    host: Host,
    repository: str,
    finding_id: str,
    commit: str,
    author: str,
    causes: Sequence[Cause] = (),
    move_id: int = 0,
) -> None:
    """Narrows a finding to one commit of its branch. Its alert follows."""
    _check_causes(causes)
    culprit = Culprit(
        finding_id=finding_id,
        commit=commit,
        signature=Signature(author=author),
        causes=causes,
        move_id=move_id,
    )
    sign(culprit.signature, needs_reason=False)
    record_decision(host, repository, JournalEntry(culprit=culprit))


def _check_causes(causes: Sequence[Cause]) -> None:
    texts = [text for each in causes for text in (each.function, each.file, each.callee)]
    if len(causes) > MAX_CAUSES or any(len(text) > MAX_NAME_CHARACTERS for text in texts):
        raise InvalidInput(
            f"give at most {MAX_CAUSES} causes, with names of at most {MAX_NAME_CHARACTERS:,} characters"
        )
    for each in causes:
        are_counts = all(0 <= calls < math.inf for calls in (each.calls_before, each.calls_after))
        if not (0 <= each.share <= 1 and are_counts and each.how in How.values()):
            raise InvalidInput(
                "give each cause a share from 0 to 1, finite counts of calls and a known `how`"
            )

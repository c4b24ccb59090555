"""Who may call what. A method that is not listed, or has no role, is for the store's owner alone."""

from collections.abc import Iterator
from typing import Any

from benchgate.alerts.references import is_reference
from benchgate.errors import Forbidden
from benchgate.model.identity import repository_name
from benchgate.model.patterns import matches_any
from benchgate.model.tokens import holder_of, where_roles_come_from
from benchgate.report.words import role_word
from benchgate.runtime.oidc.scope import keep_in_scope
from benchgate.v1.alert_pb2 import Subscription
from benchgate.v1.ingest_pb2 import ON_COLLISION_OVERWRITE, RecordCommitsRequest, RunHeader
from benchgate.v1.records_pb2 import Acknowledgement, Commit
from benchgate.v1.tokens_pb2 import (
    ROLE_ACKNOWLEDGE,
    ROLE_ADMIN,
    ROLE_RUNNER,
    ROLE_SUBMIT_MAIN,
    ROLE_SUBMIT_PULL_REQUESTS,
    Role,
    Token,
)
from benchgate.v1.trend_pb2 import Watch
from benchgate.v1.verdict_pb2 import Comparison

Roles = frozenset[int]

_ADMIN: Roles = frozenset({ROLE_ADMIN})
_READ: Roles = frozenset(Role.values()) - {0}
_DECIDE = _ADMIN | {ROLE_ACKNOWLEDGE}
_WRITE_HISTORY = _ADMIN | {ROLE_SUBMIT_MAIN, ROLE_RUNNER}
_RUN_JOBS = _ADMIN | {ROLE_RUNNER}
_SUBMIT = _WRITE_HISTORY | {ROLE_SUBMIT_PULL_REQUESTS}

PERMISSIONS: dict[str, Roles] = {
    "IngestService/Submit": _SUBMIT,
    "IngestService/FindMissingCommits": _READ,
    "IngestService/RecordCommits": _SUBMIT,
    "ArchiveService/FindMissingFiles": _ADMIN,
    "ArchiveService/LoadFiles": _ADMIN,
    "ArchiveService/MakeFiles": _ADMIN,
    "GateService/Check": _READ,
    "GateService/Acknowledge": _DECIDE,
    "GateService/Withdraw": _DECIDE,
    "GateService/RecordAcknowledgements": _ADMIN,
    "BacktestService/Backtest": _READ,
    "HistoryService/ListFindings": _READ,
    "HistoryService/ListBenchmarks": _READ,
    "HistoryService/ListSeries": _READ,
    "HistoryService/GetOverview": _READ,
    "HistoryService/Compare": _READ,
    "HistoryService/ListRefs": _READ,
    "HistoryService/Export": _READ,
    "HistoryService/Bless": _DECIDE,
    "HistoryService/Exclude": _DECIDE,
    "AlertService/AcknowledgeAlert": _DECIDE,
    "AlertService/PutSilence": _DECIDE,
    "AlertService/ListSilences": _READ,
    "AlertService/PutSubscription": _ADMIN,
    "AlertService/DeleteSubscription": _ADMIN,
    "AlertService/ListSubscriptions": _READ,
    "AlertService/Subscribe": _READ,
    "AlertService/ConfirmEvent": _DECIDE,
    "GapService/ListCommitRuns": _READ,
    "GapService/AttachCulprit": _WRITE_HISTORY | _DECIDE,
    "JobService/EnqueueJob": _SUBMIT,
    "JobService/GetJob": _READ,
    "JobService/ListJobs": _READ,
    "JobService/CancelJob": _WRITE_HISTORY,
    "JobService/LeaseJob": _RUN_JOBS,
    "JobService/ReportAttempt": _RUN_JOBS,
    "AlertBoardService/ListAlerts": _READ,
    "AlertBoardService/RespondToAlert": _DECIDE,
    "ReviewService/ListPushes": _READ,
    "ReviewService/GetAnswer": _READ,
    "ReviewService/ListDecisions": _READ,
    "ReviewService/FindCommits": _READ,
    "ReviewService/ListChoices": _READ,
    "RunService/ListRepositories": _READ,
    "RunService/ListRuns": _READ,
    "RunService/ListResults": _READ,
    "RunService/GetProfile": _READ,
    "BackupService/CreateBackup": frozenset(),  # it holds secrets that not even an admin is shown
    "TokenService/CreateToken": _ADMIN,
    "TokenService/ListTokens": _ADMIN,
    "TokenService/RevokeToken": _ADMIN,
    "TokenService/ResumeToken": _ADMIN,
    "TokenService/GetCaller": _READ,
}

# Readers' methods that a public repository does not open: they show runners' logs or who is told what, or cost much.
_NOT_FOR_THE_PUBLIC = frozenset(
    {
        "BacktestService/Backtest",
        "AlertService/ListSubscriptions",
        "AlertService/Subscribe",
        "JobService/GetJob",
        "JobService/ListJobs",
    }
)

# These name no repository, and answer with only what the caller's token is for.
FILTERS_BY_CALLER = frozenset(
    {"/benchgate.v1.RunService/ListRepositories", "/benchgate.v1.TokenService/GetCaller"}
)

_ALL_REPOSITORIES = "*"


def may_call(token: Token | None, method: str, repository: str) -> bool:
    """Returns whether the token may call a method, such as "HistoryService/Bless", for the repository."""
    name = method.removeprefix("/benchgate.v1.")
    if token is None:
        return bool(PERMISSIONS.get(name))
    has_role = not PERMISSIONS.get(name, frozenset()).isdisjoint(token.roles)
    is_withheld = token.public and name in _NOT_FOR_THE_PUBLIC
    return has_role and not is_withheld and matches_any(token.repositories, repository)


def require_role(token: Token | None, method: str) -> None:
    """Raises unless the token may call the method. None stands for any caller of a store without tokens."""
    name, short_name = method.removeprefix("/benchgate.v1."), method.rpartition("/")[2]
    if not (allowed := PERMISSIONS.get(name)):
        raise Forbidden(f"{short_name} is only for commands that run beside the store")
    if token and token.public and name in _NOT_FOR_THE_PUBLIC:
        raise Forbidden(f"{short_name} is not for the public")
    if token and allowed.isdisjoint(token.roles):
        needed = " or ".join(role_word(role) for role in sorted(allowed))
        raise Forbidden(
            f"{holder_of(token)} may not call {short_name}; it needs the role {needed}{where_roles_come_from(token)}"
        )


def admit_message(token: Token, request: Any, *, is_whole_request: bool) -> None:
    """Refuses what is beyond the token, and rewrites what the caller may not claim for itself."""
    names_repository = False
    for message in _messages_in(request):
        fields = message.DESCRIPTOR.fields_by_name
        if "repository" in fields and message.repository:
            names_repository = True
            if not matches_any(token.repositories, name := repository_name(message.repository)):
                raise Forbidden(f"{holder_of(token)} is not for the repository {name}")
        # An acknowledgement that is handed back was signed when it was given.
        if "author" in fields and not isinstance(message, Acknowledgement):
            message.author = token.name
        if _WRITE_HISTORY.isdisjoint(token.roles):
            _keep_out_of_history(token, message)
        if isinstance(message, Comparison) and (_WRITE_HISTORY | _DECIDE).isdisjoint(token.roles):
            message.revision.unverified = True
        if token.HasField("job"):
            keep_in_scope(token, message)
        if token.public:
            _keep_to_looking(message)
        if isinstance(message, Subscription) and _ALL_REPOSITORIES not in token.repositories:
            _refuse_variables(token, message)
    if is_whole_request and not names_repository and _ALL_REPOSITORIES not in token.repositories:
        raise Forbidden(f"{holder_of(token)} is for some repositories only; name one of them")


def repository_in(message: Any) -> str:
    """Returns the repository that a request names, at any depth, or "". A list's first entry stands for all."""
    for field, value in message.ListFields():
        if field.name == "repository":
            return str(value)
        has_messages = field.message_type and not field.message_type.GetOptions().map_entry
        if has_messages and (found := repository_in(value[0] if field.is_repeated else value)):
            return found
    return ""


def _keep_to_looking(message: Any) -> None:
    """Keeps the public's checks off the record, and refuses trials, each of which scans a whole history."""
    if isinstance(message, Comparison):
        message.unrecorded = True
    elif isinstance(message, Watch) and (message.detector or message.HasField("settings")):
        raise Forbidden("a scan with another detector or other settings is not for the public")


def _keep_out_of_history(token: Token, message: Any) -> None:
    if isinstance(message, Commit):
        message.untrusted = True
    elif isinstance(message, RecordCommitsRequest):
        message.ClearField("tags")
    elif isinstance(message, RunHeader):
        run, revision = message.run, message.run.revision
        is_unmerged = revision.pull_request or revision.merge_queue or revision.diff_hash
        # Storing these as a proposal's would lose a history in silence.
        if run.imported or (
            revision.branch and revision.branch == revision.default_branch and not is_unmerged
        ):
            raise Forbidden(
                f"{holder_of(token)} may not write a branch's history; "
                f"that needs the role submit-main{where_roles_come_from(token)}"
            )
        if message.on_collision == ON_COLLISION_OVERWRITE:
            raise Forbidden(f"{holder_of(token)} may not overwrite results; submit them as another run")
        run.untrusted = revision.from_fork = revision.unverified = True
        run.ClearField("new_levels")


def _refuse_variables(token: Token, subscription: Subscription) -> None:
    """Refuses a subscription that names a variable, which may hold another team's channel or signing secret."""
    if is_reference(subscription.target) or is_reference(subscription.secret):
        raise Forbidden(
            f"token {token.name!r} may not name the server's variables; give the URL or secret itself, "
            "or ask an admin of all repositories"
        )


def _messages_in(message: Any) -> Iterator[Any]:
    yield message
    for field, value in message.ListFields():
        if field.message_type and not field.message_type.GetOptions().map_entry:
            for child in value if field.is_repeated else [value]:
                yield from _messages_in(child)

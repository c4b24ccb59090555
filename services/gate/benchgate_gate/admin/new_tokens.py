"""Checks a token or an allowance that an admin asks for."""

import re

from benchgate.errors import InvalidInput
from benchgate.model.identity import repository_name
from benchgate.v1.tokens_pb2 import (
    PROVIDER_GITHUB,
    PROVIDER_GITLAB,
    ROLE_READ,
    ROLE_UNSPECIFIED,
    AllowedJobs,
    Role,
    Token,
)

_LONGEST_NAME = 200
_ISSUER = re.compile(r"https://[a-z0-9.-]+(:[0-9]{1,5})?(/[\w.~-]+)*", re.ASCII)


def checked(asked: Token) -> Token:
    """Returns the token to store, without anything that only the server may set."""
    if not asked.repositories:
        raise InvalidInput("say which repositories the token is for; '*' is all of them")
    token = Token(
        repositories=[repository_name(each) for each in asked.repositories],
        expire_time=asked.expire_time if asked.HasField("expire_time") else None,
    )
    if asked.public:
        if len(token.repositories) > 1 or "*" in token.repositories[0] or asked.HasField("jobs"):
            raise InvalidInput("make one repository public at a time, by its name and not by a pattern")
        token.MergeFrom(Token(name="public", roles=[ROLE_READ], public=True))
        return token
    if asked.HasField("jobs"):
        token.jobs.CopyFrom(_checked_jobs(asked.jobs))
        token.name = f"jobs of {token.jobs.path}"
        return token
    if not 0 < len(asked.name.strip()) <= _LONGEST_NAME:
        raise InvalidInput(f"name the token after its holder, in at most {_LONGEST_NAME} characters")
    if not asked.roles or not set(asked.roles) <= set(Role.values()) - {ROLE_UNSPECIFIED}:
        raise InvalidInput("give the token at least one known role")
    token.MergeFrom(Token(name=asked.name.strip(), roles=sorted(set(asked.roles))))
    return token


def replaces(new: Token, old: Token) -> bool:
    """Returns whether two allowances are for the same callers of the same repository."""
    if new.public:
        return old.public and new.repositories == old.repositories
    one, other = new.jobs, old.jobs
    # The first after a rename, and the second when the issuer or the id is corrected.
    return (one.issuer, one.repository_id) == (other.issuer, other.repository_id) or (
        (one.provider, one.path, new.repositories) == (other.provider, other.path, old.repositories)
    )


def _checked_jobs(jobs: AllowedJobs) -> AllowedJobs:
    if jobs.provider not in (PROVIDER_GITHUB, PROVIDER_GITLAB):
        raise InvalidInput("say whether the jobs are GitHub's or GitLab's")
    jobs.issuer, jobs.path = jobs.issuer.rstrip("/"), jobs.path.lower()
    if not _ISSUER.fullmatch(jobs.issuer):
        raise InvalidInput("give the issuer as its tokens do: https://HOST, with any port and path")
    if not re.fullmatch(r"[1-9][0-9]*", jobs.repository_id):
        raise InvalidInput("give the number by which the forge knows the repository as its id")
    if not re.fullmatch(r"[^/*\s]+(/[^/*\s]+)+", jobs.path):
        raise InvalidInput("name one repository on the forge, such as github.com/acme/shop, and no pattern")
    if not jobs.audience.strip():
        raise InvalidInput("give the audience that the jobs ask for, such as https://bench.example.com")
    if not jobs.default_branch or "*" in jobs.default_branch:
        raise InvalidInput("name the default branch, whose jobs write the history")
    for workflow in (*jobs.acknowledging_workflows, *jobs.fork_workflows):
        if jobs.provider != PROVIDER_GITHUB or not re.fullmatch(r"[^/]+\.ya?ml", workflow):
            raise InvalidInput(f"{workflow} is not the name of a file in .github/workflows, such as ack.yml")
    return jobs

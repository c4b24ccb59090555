"""A stand-in for the part of GitHub's API that benchgate uses, written from its documentation."""

import re

from tests.support.json_api import JsonApi

BOT = "github-actions[bot]"


class GitHubApi(JsonApi):
    """The token `write` may do anything, and `read` is a fork's."""

    def __init__(self, slug):
        super().__init__()
        self.slug = slug
        self.issues = {}
        self.labelled = {}  # the labels of issues and pull requests, by number
        self.pulls = {}
        self.comments = {}
        self.statuses = []
        self.permissions = {"maintainer": "write", "triager": "read"}
        self.refusals = []  # (status, message, headers) for the next requests
        self.requests = []
        self._repository = f"{self.url}/repos/{slug}"

    def set_pull(self, number, sha, branch, source=None, target="main"):
        self.pulls[number] = {
            "number": number,
            "url": f"{self._repository}/pulls/{number}",
            "issue_url": f"{self._repository}/issues/{number}",
            "head": {"sha": sha, "ref": branch, "repo": {"full_name": source or self.slug}},
            "base": {"ref": target},
            "state": "open",
            "merged_at": None,
            "merge_commit_sha": None,
        }

    def merge(self, number, sha):
        self.pulls[number] |= {
            "state": "closed",
            "merged_at": "2026-01-01T00:00:00Z",
            "merge_commit_sha": sha,
        }

    def add_comment(self, number, login, body):
        key = next(self._ids)
        url = f"{self._repository}/issues/comments/{key}"
        self.comments[key] = {"id": key, "url": url, "user": {"login": login}, "body": body, "issue": number}
        self.comments[key]["created_at"] = "2026-01-01T00:00:00Z"
        return self.comments[key]

    def bodies(self, login=BOT):
        return [each["body"] for each in self.comments.values() if each["user"]["login"] == login]

    def state(self, sha, context="benchgate"):
        states = [each["state"] for each in self.statuses if (each["sha"], each["context"]) == (sha, context)]
        return states[-1] if states else None

    def answer(self, method, path, query, body, token):
        self.requests.append((method, path))
        if self.refusals:
            status, message, headers = self.refusals.pop(0)
            return status, {"message": message}, headers
        if token not in ("read", "write"):
            return 401, {"message": "Bad credentials"}, {}
        if path == "/graphql":
            return 200, {"data": {"viewer": {"login": BOT}}}, {}
        if method != "GET" and token == "read":
            return 403, {"message": "Resource not accessible by integration"}, {}
        if isinstance(body, dict) and (
            len(body.get("body", "")) > 65536 or len(body.get("description", "")) > 140
        ):
            return 422, {"message": "Validation Failed"}, {}
        status, answer = self._route(
            method, path.removeprefix(f"/repos/{self.slug}/").split("/"), query, body
        )
        return self.page(path, query, answer) if isinstance(answer, list) else (status, answer, {})

    def _route(self, method, parts, query, body):
        match method, *parts:
            case "POST", "statuses", sha if body["state"] in ("error", "failure", "pending", "success"):
                self.statuses.append(body | {"sha": sha})
                return 201, body
            case "GET", "pulls":
                return 200, [
                    pull
                    for pull in self.pulls.values()
                    if pull["state"] == query.get("state", "open")
                    if query["head"]
                    == re.sub("/.*", ":", pull["head"]["repo"]["full_name"]) + pull["head"]["ref"]
                ]
            case "GET", "pulls", number if int(number) in self.pulls:
                return 200, self.pulls[int(number)]
            case "GET", "commits", sha, "pulls":
                return 200, [pull for pull in self.pulls.values() if pull["merge_commit_sha"] == sha]
            case "GET", "collaborators", login, "permission":
                return 200, {"permission": self.permissions.get(login, "none")}
            case "GET", "issues", "comments":
                return 200, list(self.comments.values())[:: -1 if query["direction"] == "desc" else 1]
            case "GET", "issues":
                return 200, [self._issue(key) for key, own in self.labelled.items() if query["labels"] in own]
            case "POST", "issues" if len(body["title"]) <= 256:
                number = 1000 + next(self._ids)
                self.issues[number], self.labelled[number] = body | {"state": "open"}, set(body["labels"])
                return 201, self._issue(number)
            case "GET", "issues", number:
                return 200, self._issue(int(number))
            case "PATCH", "issues", number:
                self.issues[int(number)] |= body
                return 200, self._issue(int(number))
            case "POST", "issues", number, "labels":
                self.labelled.setdefault(int(number), set()).update(body)
                return 200, []
            case "DELETE", "issues", number, "labels", label:
                self.labelled[int(number)].remove(label)
                return 200, []
            case "GET", "issues", number, "comments":
                return 200, [each for each in self.comments.values() if each["issue"] == int(number)]
            case "POST", "issues", number, "comments":
                return 201, self.add_comment(int(number), BOT, body["body"])
            case "PATCH", "issues", "comments", key:
                self.comments[int(key)] = self.comments.pop(int(key)) | body
                return 200, self.comments[int(key)]
            case "DELETE", "issues", "comments", key:
                del self.comments[int(key)]
                return 204, None
        return 404, {"message": "Not Found"}

    def _issue(self, number):
        """A pull request is an issue too."""
        own = self.issues.get(number) or {"body": None, "pull_request": {"url": self.pulls[number]["url"]}}
        fields = {"number": number, "url": f"{self._repository}/issues/{number}", "user": {"login": BOT}}
        return own | fields | {"labels": [{"name": each} for each in self.labelled.get(number, ())]}

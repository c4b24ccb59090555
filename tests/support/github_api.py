"""A stand-in for the part of GitHub's API that benchgate uses, written from its documentation."""

import itertools
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

BOT = "github-actions[bot]"


class GitHubApi:
    """The token `write` may do anything, and `read` is a fork's."""

    def __init__(self, slug):
        self.slug = slug
        self.pulls = {}
        self.comments = {}
        self.statuses = []
        self.permissions = {"maintainer": "write", "triager": "read"}
        self.refusals = []  # (status, message, headers) for the next requests
        self.requests = []
        self._ids = itertools.count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.api = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self._repository = f"{self.url}/repos/{slug}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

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
        if len(body.get("body", "")) > 65536 or len(body.get("description", "")) > 140:
            return 422, {"message": "Validation Failed"}, {}
        status, answer = self._route(
            method, path.removeprefix(f"/repos/{self.slug}/").split("/"), query, body
        )
        return self._page(path, query, answer) if isinstance(answer, list) else (status, answer, {})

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

    def _page(self, path, query, items):
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        link = f'<{self.url}{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        return 200, items[(page - 1) * size : page * size], {"Link": link} if len(items) > page * size else {}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        address = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        token = self.headers.get("Authorization", "").partition(" ")[2]
        status, answer, headers = self.server.api.answer(
            self.command, address.path, dict(parse_qsl(address.query)), body, token
        )
        content = b"" if answer is None else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass

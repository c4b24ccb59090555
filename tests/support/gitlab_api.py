"""A stand-in for the part of GitLab's API that benchgate uses, written from its documentation."""

from datetime import UTC, datetime

from tests.support.json_api import JsonApi

BOT = "project_7_bot"


class GitLabApi(JsonApi):
    """The project with the id 7. Its token is `reporter`."""

    def __init__(self):
        super().__init__()
        self.merge_requests = {}
        self.notes = {}
        self.members = {"maintainer": 40, "reporter": 20, "reporter2": 30, BOT: 20}

    def variables(self, project, commit, number=0, branch="feature"):
        """Those of a job of main, or of a merge request."""
        shared = {
            "GITLAB_CI": "true",
            "GITLAB_TOKEN": "reporter",
            "CI_SERVER_URL": self.url,
            "CI_PROJECT_ID": "7",
            "CI_PROJECT_URL": f"https://{project.repository}",
            "CI_DEFAULT_BRANCH": "main",
            "CI_COMMIT_SHA": commit,
            "CI_JOB_ID": str(next(self._ids)),
        }
        if not number:
            return shared | {"CI_COMMIT_BRANCH": "main", "CI_PIPELINE_SOURCE": "push"}
        self.merge_requests[number] = {"iid": number, "project_id": 7, "sha": commit, "state": "opened"}
        own = {"IID": str(number), "PROJECT_ID": "7", "SOURCE_PROJECT_ID": "7", "EVENT_TYPE": "detached"}
        own |= {"SOURCE_BRANCH_NAME": branch, "TARGET_BRANCH_NAME": "main"}
        source = {"CI_PIPELINE_SOURCE": "merge_request_event"}
        return shared | source | {f"CI_MERGE_REQUEST_{name}": value for name, value in own.items()}

    def merge(self, number, squashed_as=None, merged_as=None):
        self.merge_requests[number] |= {
            "state": "merged",
            "merge_commit_sha": merged_as,
            "squash_commit_sha": squashed_as,
        }

    def add_note(self, number, username, body):
        key, now = (
            next(self._ids),
            datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        )
        self.notes[key] = {"id": key, "body": body, "author": {"username": username}, "created_at": now}
        self.notes[key] |= {"system": False, "noteable_iid": number}
        return self.notes[key]

    def bodies(self):
        return [each["body"] for each in self.notes.values() if each["author"]["username"] == BOT]

    def answer(self, method, path, query, body, token):
        if token != "reporter":
            return 401, {"message": "401 Unauthorized"}, {}
        status, answer = self._route(method, path.removeprefix("/api/v4/").split("/"), query, body)
        return self.page(path, query, answer) if isinstance(answer, list) else (status, answer, {})

    def _route(self, method, parts, query, body):
        match method, *(parts[2:] if parts[:2] == ["projects", "7"] else parts):
            case "GET", "user":
                return 200, {"id": 1, "username": BOT, "web_url": f"{self.url}/{BOT}"}
            case "GET", "members", "all":
                found = (each for each in self.members.items() if query["query"] in each[0])
                return 200, [{"id": 1, "username": name, "access_level": level} for name, level in found]
            case "GET", "merge_requests":
                return 200, list(self.merge_requests.values())[::-1]
            case "GET", "merge_requests", number:
                return 200, self.merge_requests[int(number)]
            case "GET", "repository", "commits", sha, "merge_requests":
                return 200, [
                    each
                    for each in self.merge_requests.values()
                    if sha in (each.get("squash_commit_sha"), each.get("merge_commit_sha"))
                ]
            case "GET", "merge_requests", number, "notes":
                own = [each for each in self.notes.values() if each["noteable_iid"] == int(number)]
                return 200, own[:: 1 if query.get("sort") == "asc" else -1]
            case "POST", "merge_requests", number, "notes":
                return 201, self.add_note(int(number), BOT, body["body"])
            case "PUT", "merge_requests", _, "notes", key:
                self.notes[int(key)] |= body
                return 200, self.notes[int(key)]
            case "DELETE", "merge_requests", _, "notes", key:
                del self.notes[int(key)]
                return 204, None
        return 404, {"message": "404 Not Found"}

"""Every answer that a check was given, so that its page can show it after settings or history have changed."""

from collections import defaultdict
from collections.abc import Collection

from benchgate.store.database import Database
from benchgate.v1.review_pb2 import Answer, AnswerReport

# More ids than these do not fit the address of a query.
_COMMITS_IN_A_QUERY = 200


class GivenAnswerTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, answer: Answer, report: AnswerReport) -> None:
        row = {
            "repository": answer.revision.repository,
            "commit": answer.revision.commit,
            "id": answer.id,
            "answer": answer.SerializeToString(),
            "report": report.SerializeToString(),
        }
        self._database.insert_rows("given_answers", [row])

    def of_commits(self, repository: str, commits: Collection[str]) -> dict[str, list[Answer]]:
        """Returns the answers by commit, oldest first."""
        found, wanted = defaultdict(list), sorted(set(commits))
        for start in range(0, len(wanted), _COMMITS_IN_A_QUERY):
            for commit, answer in self._database.rows(
                """SELECT commit, answer FROM given_answers
                WHERE repository = {repository:String} AND commit IN {commits:Array(String)} ORDER BY id""",
                repository=repository,
                commits=wanted[start : start + _COMMITS_IN_A_QUERY],
            ):
                found[commit.decode()].append(Answer.FromString(answer))
        return found

    def commits(self, repository: str) -> set[str]:
        """Returns those that have an answer."""
        rows = self._database.standing_rows(
            "SELECT DISTINCT commit FROM given_answers WHERE repository = {repository:String}",
            repository=repository,
        )
        return {commit.decode() for (commit,) in rows}

    def report(self, repository: str, commit: str, answer_id: int) -> AnswerReport | None:
        rows = self._database.rows(
            """SELECT report FROM given_answers
            WHERE repository = {repository:String} AND commit = {commit:String} AND id = {id:Int64} LIMIT 1""",
            repository=repository,
            commit=commit,
            id=answer_id,
        )
        return AnswerReport.FromString(rows[0][0]) if rows else None

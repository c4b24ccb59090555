"""Where CI is to get benchgate: the repository and commit from which this copy was installed."""

import json
import re
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from benchgate.client.git import Git
from benchgate.errors import InvalidInput
from benchgate.model.identity import repository_name

_NO_OWNER, _NO_COMMIT = "github.com/OWNER/benchgate", "0" * 40
_STATED = re.compile(
    r"(?:https://)?(?:([\w.-]+\.[\w-]+(?::\d+)?)/)?([\w.-]+(?:/[\w.-]+)+?)(?:\.git)?@([\w./-]+)"
)


@dataclass(frozen=True, slots=True)
class Source:
    repository: str = _NO_OWNER  # HOST/OWNER/NAME
    commit: str = _NO_COMMIT

    @property
    def is_known(self) -> bool:
        return self.repository != _NO_OWNER

    @property
    def action(self) -> str:
        return f"{self.repository.partition('/')[2]}@{self.commit}"

    @property
    def url(self) -> str:
        return f"https://{self.repository}.git"


def stated_source(text: str) -> Source:
    if not (parts := _STATED.fullmatch(text)):
        raise InvalidInput(
            f"--source {text} is not [HOST/]OWNER/NAME@COMMIT; give benchgate's repository and commit"
        )
    return Source(f"{parts[1] or 'github.com'}/{parts[2]}", parts[3])


def installed_source() -> Source:
    """Reads the record that pip and uv keep of an install from a URL or a folder."""
    installed = (
        each for name in ("benchgate", "benchgate-client") for each in metadata.distributions(name=name)
    )
    record = json.loads(next(filter(None, (each.read_text("direct_url.json") for each in installed)), "{}"))
    url, commit = record.get("url", ""), record.get("vcs_info", {}).get("commit_id", "")
    if url.startswith("file:"):
        folder = Path(url2pathname(urlsplit(url).path))
        git = Git.discover(folder) if folder.is_dir() else None
        url = git.text("config", f"remote.{git.remote()}.url") if git else ""
        commit = commit or (git.resolve("HEAD") if git else "")
    stated = f"{repository_name(url)}@{commit}" if ":" in url and not url.startswith("file:") else ""
    return stated_source(stated) if _STATED.fullmatch(stated) else Source(commit=commit or _NO_COMMIT)

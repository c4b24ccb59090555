"""The files of a set-up, and what is left for people to do."""

import json
import re
import shlex
from dataclasses import dataclass
from pathlib import PurePosixPath

from jinja2 import Environment, PackageLoader, StrictUndefined

from benchgate.errors import InvalidInput
from benchgate_cli.initializing.harnesses import Recipe, Tree
from benchgate_cli.initializing.source import Source

FORGES = {"github": "GitHub", "gitlab": "GitLab"}
_GITLAB_MAIN, _GITLAB_OWN = ".gitlab-ci.yml", ".gitlab/benchgate.yml"
_GITLAB_START = ".benchgate:"
_IMAGES = {
    "python": "python:3.13",
    "go": "golang:1",
    "rust": "rust:1",
    "node": "node:24",
    "": "buildpack-deps:stable",
}
_PLAIN_YAML = re.compile(
    r"(?!(?:true|false|null|yes|no|on|off|y|n|\.inf|\.nan)$)[a-z_.](?![0-9])[ -~]*", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Setup:
    forge: str
    default_branch: str
    recipe: Recipe  # with no command, for the suites of benchgate.toml
    source: Source
    has_site: bool
    tree: Tree

    def files(self) -> dict[str, str]:
        """Returns each file's text by its path."""
        if self.forge == "gitlab":
            return {self._gitlab_file: self._render("gitlab.yml")}
        recipe = self.recipe
        if "${{" in "".join([self.default_branch, recipe.command, recipe.folder, *recipe.preparation]):
            raise InvalidInput(
                "GitHub would evaluate the ${{ in this command, folder or branch; put it in a script"
            )
        names = ("benchmarks.yml", "benchmark-answers.yml")
        return {f".github/workflows/{name}": self._render(name) for name in names}

    def steps(self) -> list[str]:
        steps = self._gitlab_steps() if self.forge == "gitlab" else self._github_steps()
        if not self.source.is_known:
            steps.insert(
                0,
                "Replace OWNER/benchgate and its commit in these files with where you take benchgate from, "
                "or run this again with --source and --force.",
            )
        return steps

    def _github_steps(self) -> list[str]:
        return [
            f"Commit these files, and merge them into {self.default_branch}.",
            "Under Settings > Rules, require the status check `benchgate`. It is offered after the first run.",
            *["Under Settings > Pages, choose GitHub Actions as the source. Anybody can then read the site."]
            * self.has_site,
            "To start with a history, open Actions > Benchmarks > Run workflow, and give a number of commits.",
        ]

    def _gitlab_steps(self) -> list[str]:
        steps = [
            "Under Settings > CI/CD > Job token permissions, allow Git push requests to the repository.",
            "Under Settings > Access tokens, make one with the role Reporter and the scope api. Add it under "
            "Settings > CI/CD > Variables as GITLAB_TOKEN, masked and not protected. Comments need it.",
            "Under Settings > Merge requests, turn on Pipelines must succeed.",
        ]
        if self._gitlab_file == _GITLAB_OWN:
            steps.append(
                f"Add `{_GITLAB_OWN}` under `include` in {_GITLAB_MAIN}, and keep a stage called test."
            )
            if "benchgate run" in self.tree.text(_GITLAB_MAIN):
                steps.append(
                    "Remove its earlier benchgate jobs. docs/gitlab.md says how to keep their history."
                )
            if "merge_request" not in self.tree.text(_GITLAB_MAIN):
                steps.append(
                    "Make your other jobs run in merge request pipelines too, with `workflow:rules`. "
                    "GitLab merges on that pipeline alone once there is one."
                )
        return [
            *steps,
            f"Commit, and merge into {self.default_branch}.",
            "To start with a history, play the job backfill-benchmarks in that branch's pipeline.",
        ]

    @property
    def _gitlab_file(self) -> str:
        main = self.tree.text(_GITLAB_MAIN)
        return _GITLAB_OWN if main and not main.startswith(_GITLAB_START) else _GITLAB_MAIN

    def _render(self, name: str) -> str:
        # GitHub's own expressions have Jinja's usual braces.
        templates = Environment(
            "<%",
            "%>",
            "<<",
            ">>",
            loader=PackageLoader(__package__),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        templates.filters |= {"yaml": _yaml_text, "word": shlex.quote, "pattern": _branch_pattern}
        command = self.recipe.command
        is_plain = shlex.join(shlex.split(command)) == command and "=" not in command.partition(" ")[0]
        return templates.get_template(f"{name}.jinja").render(
            setup=self,
            recipe=self.recipe,
            has=lambda name: self.tree.has(PurePosixPath(self.recipe.folder, name)),
            to_root="../" * len(PurePosixPath(self.recipe.folder).parts),
            image=_IMAGES[self.recipe.language],
            harness=command and (f" -- {command}" if is_plain else f" -- sh -c {shlex.quote(command)}"),
        )


def _yaml_text(text: str) -> str:
    is_plain = _PLAIN_YAML.fullmatch(text) and not re.search(r": | #|[: ]$", text)
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _branch_pattern(branch: str) -> str:
    return re.sub(
        r"[+!]", r"\\\g<0>", branch
    )  # git allows these in a name, and GitHub reads them as a pattern

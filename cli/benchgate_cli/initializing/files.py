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
_CHOOSE_PAGES = "Under Settings > Pages, choose GitHub Actions as the source. Anybody can then read the site."
_WORKFLOWS = (".github/workflows/benchmarks.yml", ".github/workflows/benchmark-answers.yml")
_PUBLISHES_PAGES = r"actions/deploy-pages|gh-pages|gh-deploy|^ *pages:( *true)?$"
_GITLAB_START = ".benchgate:"
_IMAGES = {
    "python": "python:3.13",
    "go": "golang:1",
    "rust": "rust:1",
    "node": "node:24",
    "": "buildpack-deps:stable",
}
_PLAIN_COMMAND = re.compile(r"[\w./-]+( ([\w@%+=:,./-]|'[^']*')+)*")
_PLAIN_YAML = re.compile(
    r"(?!(?:true|false|null|yes|no|on|off|y|n|\.inf|\.nan)$)[a-z_.](?![0-9])[ -~]*", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Setup:
    forge: str
    default_branch: str
    release_branches: tuple[str, ...]  # patterns with `*`
    recipe: Recipe  # with no command, for the suites of benchgate.toml
    source: Source
    has_site: bool
    tree: Tree

    def files(self) -> dict[str, str]:
        """Returns each file's text by its path."""
        if self.has_site:
            self._refuse_second_site()
        if self.forge == "gitlab":
            return {self._gitlab_file: self._render("gitlab.yml")}
        recipe = self.recipe
        if "${{" in "".join(
            [self.default_branch, *self.release_branches, recipe.command, recipe.folder, *recipe.preparation]
        ):
            raise InvalidInput(
                "GitHub would evaluate the ${{ in this command, folder or branch; put it in a script"
            )
        return {path: self._render(PurePosixPath(path).name) for path in _WORKFLOWS}

    def steps(self) -> list[str]:
        steps = self._gitlab_steps() if self.forge == "gitlab" else self._github_steps()
        if self.recipe.language == "python" and not any(map(self._has, ("pyproject.toml", "setup.py"))):
            steps.insert(
                0, "Add a step that installs the code to measure, since this folder is no Python package."
            )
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
            *([_CHOOSE_PAGES] if self.has_site else []),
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

    def _has(self, name: str) -> bool:
        return self.tree.has(PurePosixPath(self.recipe.folder, name))

    def _refuse_second_site(self) -> None:
        """A repository has one Pages site, which this one would replace."""
        publishing = self.tree.matching(_PUBLISHES_PAGES, ".github/workflows", _GITLAB_MAIN, ".gitlab")
        others = [str(each) for each in publishing if str(each) not in (*_WORKFLOWS, self._gitlab_file)]
        if self.tree.git.branch_tips("gh-pages"):
            others.append("the branch gh-pages")
        if others:
            raise InvalidInput(
                f"--site would replace the site that {others[0]} publishes; leave it out, and have that site's job "
                "run `benchgate site --archive git FOLDER` for a folder of it"
            )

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
        templates.filters |= {
            "yaml": _yaml_text,
            "word": shlex.quote,
            "pattern": _branch_pattern,
            "expression": _branch_expression,
        }
        command = self.recipe.command
        is_plain = _PLAIN_COMMAND.fullmatch(command)
        return templates.get_template(f"{name}.jinja").render(
            setup=self,
            recipe=self.recipe,
            has=self._has,
            to_root="../" * len(PurePosixPath(self.recipe.folder).parts),
            image=_IMAGES[self.recipe.language],
            harness=command and (f" -- {command}" if is_plain else f" -- sh -c {shlex.quote(command)}"),
        )


def _yaml_text(text: str) -> str:
    is_plain = _PLAIN_YAML.fullmatch(text) and not re.search(r": | #|[: ]$", text)
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _branch_pattern(branch: str) -> str:
    """Returns a name or pattern in GitHub's way, where `+` and `!` mean something, and `*` stops at a slash."""
    return re.sub(r"\*+", "**", re.sub(r"[+!]", r"\\\g<0>", branch))


def _branch_expression(pattern: str) -> str:
    """Returns a pattern as a regular expression in GitLab's rules."""
    return "/^" + ".*".join(map(re.escape, pattern.split("*"))).replace("/", r"\/") + "$/"

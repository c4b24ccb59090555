"""A stand-in for GitHub's runner: it evaluates a composite action's conditions, and runs its scripts with bash.

The cache and artifact actions are copies between folders, written from their documentation.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import uuid
from dataclasses import dataclass, field
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
_ARROW_NETWORKS = [f"pyarrow.{name}" for name in ("_flight", "_s3fs", "_gcsfs", "_azurefs")]
_TOKEN = re.compile(r"'[^']*'|&&|\|\||!(?!=)|[a-z][\w.-]*(?![\w.(-])")


@dataclass
class Outcome:
    code: int = 0
    log: str = ""
    steps: dict = field(default_factory=dict)  # the outcome and outputs of each, by id


@dataclass
class Runner:
    """One repository's caches and artifacts. With a `python`, benchgate is really installed."""

    folder: Path
    python: str = ""
    caches: list = field(default_factory=list)  # the path as written, the key and the copy; oldest first
    downloads_fail: bool = False

    def act(self, job, **inputs):
        variables = {
            "RUNNER_TEMP": str(job.folder.with_suffix(".temp")),
            "GITHUB_WORKSPACE": str(job.folder),
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_OUTPUT": str(job.folder.with_suffix(".output")),
        }
        Path(variables["RUNNER_TEMP"]).mkdir(exist_ok=True)
        given = {"server": job.server or "", "github_token": job.env["GITHUB_TOKEN"]} | inputs
        assert {name.replace("_", "-") for name in given} <= set(ACTION["inputs"])
        outcome = Outcome()
        context = {
            "inputs": {
                name: given.get(name.replace("-", "_"), spec.get("default", ""))
                for name, spec in ACTION["inputs"].items()
            },
            "github": {name.removeprefix("GITHUB_").lower(): value for name, value in job.env.items()}
            | {"event": json.loads(Path(job.env["GITHUB_EVENT_PATH"]).read_text())},
            "runner": {"temp": variables["RUNNER_TEMP"]},
            "steps": outcome.steps,
        }
        for step in ACTION["runs"]["steps"]:
            condition = step.get("if", "'yes'")
            outcome.steps[step["id"]] = state = {"outcome": "skipped", "outputs": {}}
            if (not outcome.code or "always()" in condition) and evaluate(condition, context):
                values = {
                    key: filled(text, context) for key, text in step.get("env", step.get("with")).items()
                }
                if "uses" in step:
                    state["outputs"], code = self._use(step["uses"].partition("@")[0], values, job), 0
                elif step["id"] == "install" and not self.python:
                    state["outputs"], code = {"command": _as_if_installed(Path(values["INPUT_INSTALL"]))}, 0
                else:
                    folder = job.folder / filled(step.get("working-directory", "."), context)
                    code = _script(step["run"], folder, job.env | variables | values, state, outcome)
                state["outcome"], outcome.code = "failure" if code else "success", outcome.code or code
        return outcome

    def _use(self, action, given, job):
        if action == "actions/setup-python":
            return {"python-path": self.python, "python-version": "3.12.0"}
        path = job.folder / given["path"]
        artifacts = self.folder / "artifacts" / given.get("run-id", job.env["GITHUB_RUN_ID"])
        if action == "actions/cache/save":
            copy = shutil.copytree(path, self.folder / uuid.uuid4().hex, symlinks=True)
            self.caches.append((given["path"], given["key"], copy))
        elif action == "actions/cache/restore":
            prefix = given.get("restore-keys", given["key"])
            for written, key, copy in reversed(self.caches):
                if written == given["path"] and key.startswith(prefix):
                    if "lookup-only" not in given:
                        if self.downloads_fail:
                            return {}
                        shutil.copytree(copy, path, symlinks=True)
                    return {"cache-matched-key": key, "cache-hit": str(key == given["key"]).lower()}
        elif action == "actions/upload-artifact":
            shutil.copytree(path, artifacts / given["name"])
        else:
            assert action == "actions/download-artifact"
            for each in artifacts.glob(given["pattern"]):
                shutil.copytree(each, path / each.name)
        return {}


def _as_if_installed(folder):
    """Returns a command that runs this benchgate, and cannot import what the real install leaves out."""
    left_out = re.findall(r"^\w+", (ROOT / "packaging/left-out.txt").read_text(), re.MULTILINE)
    (folder / "packages").mkdir(parents=True, exist_ok=True)
    (command := folder / "benchgate").write_text(
        f"#!{sys.executable}\nimport sys\nsys.modules.update(dict.fromkeys({left_out + _ARROW_NETWORKS}))\n"
        "from benchgate_cli.__main__ import run\nrun()\n"
    )
    command.chmod(0o755)
    return command


def _script(script, folder, variables, state, outcome):
    (outputs := Path(variables["GITHUB_OUTPUT"])).write_text("")
    done = subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
        cwd=folder,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    outcome.log += done.stdout
    state["outputs"] = dict(line.split("=", 1) for line in outputs.read_text().splitlines())
    return done.returncode


def evaluate(expression, context):
    def lookup(path):
        value = context
        for key in path.split("."):
            value = (value or {}).get(key, "")
        return value

    def translated(found):
        operator = {"&&": " and ", "||": " or ", "!": " not "}.get(token := found[0])
        return operator or (token if token[0] == "'" else f"lookup({token!r})")

    functions = {"lookup": lookup, "always": lambda: True, "contains": lambda whole, part: part in whole}
    return eval(f"({_TOKEN.sub(translated, expression)})", functions)


def filled(text, context):
    def value(found):
        answer = evaluate(found[1], context)
        return str(answer).lower() if isinstance(answer, bool) else str(answer)

    return re.sub(r"\$\{\{(.*?)\}\}", value, str(text), flags=re.DOTALL)

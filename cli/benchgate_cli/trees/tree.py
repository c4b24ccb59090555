"""A folder in which one state of the code is measured."""

from dataclasses import dataclass, field
from pathlib import Path

from benchgate.errors import InvalidInput
from benchgate_cli.measuring.harness import Attempt, Harness
from benchgate_cli.trees.python_imports import ImportHook
from benchgate_cli.trees.relocation import (
    Relocation,
)
from benchgate_cli.trees.witnesses import CheckoutWitness, WorktreeWitness

_ONLY_TRACKED_FILES = "A worktree has only tracked files: --build makes others, and --carry copies them"


@dataclass(frozen=True, slots=True)
class Tree:
    harness: Harness
    folder: Path
    environment: dict[str, str]
    hook: ImportHook
    own_files: WorktreeWitness | None = None
    checkout: CheckoutWitness = field(default_factory=CheckoutWitness)
    way_back: Relocation = field(default_factory=Relocation)
    build_failure: str = ""

    def measure(self) -> Attempt:
        """A commit that gives no results is a failed attempt. One that measures other code is refused."""
        if self.build_failure:
            return Attempt([], self.build_failure)
        attempt = self._run()
        # The user or an editor may be at work in the checkout, so only what happens twice counts.
        if borrowed := self.checkout.programs_run():
            attempt = self._run()
            if borrowed := borrowed & self.checkout.programs_run():
                raise InvalidInput(
                    f"the harness ran {min(borrowed)}, which belongs to the checkout; use a relative path "
                    "in its script, with --build to make the program or --carry to copy a tool"
                )
        self.hook.require_no_strays()
        if self.own_files and attempt.outputs:
            self.own_files.require_read()
        # hyperfine names a benchmark after its command line.
        for result in (each for output in attempt.outputs for each in output.results):
            result.name = self.way_back.apply(result.name)
        return attempt

    def _run(self) -> Attempt:
        self.hook.forget()
        self.checkout.watch()
        try:
            attempt = self.harness.run(self.folder, self.environment)
        except InvalidInput as error:
            attempt = Attempt([], str(error))
        if self.own_files and not attempt.outputs and not self.harness.build_command:
            return Attempt([], f"{attempt.failure}. {_ONLY_TRACKED_FILES}")
        return attempt

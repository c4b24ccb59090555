"""A run saved as a file, by a job that may not reach the store, for a trusted job to submit.

A bundle has no field for settings, ancestry or a pull request, so it cannot claim any.
"""

import hashlib
from pathlib import Path
from typing import Literal

import msgspec
from google.protobuf.message import DecodeError
from msgspec import Struct

from benchgate.client.secrets import Secrets
from benchgate.client.upload import Placement, RunUpload
from benchgate.errors import InvalidInput
from benchgate.formats.model import Machine, Output
from benchgate.formats.profiles.packing import check_amount, check_profile, pack, unpack
from benchgate.model.identity import is_turns
from benchgate.model.profiles import Profiled
from benchgate.v1 import records_pb2 as pb
from benchgate.v1.profiles_pb2 import BenchmarkProfile
from benchgate.v1.records_pb2 import BenchmarkEdit, Revision, Run, Shard

_SUFFIX = ".bundle"
# A stranger chooses what a folder of bundles holds. Both are far above a real suite's needs.
_MOST_BYTES = 1 << 28
_MOST_FILES = 500
_HEADS = (pb.PAIRED_SIDE_HEAD, pb.PAIRED_SIDE_HEAD_TURNS)
_BASES = (pb.PAIRED_SIDE_BASE, pb.PAIRED_SIDE_BASE_TURNS)


class Bundle(Struct, forbid_unknown_fields=True, omit_defaults=True):
    version: Literal[1]
    outputs: list[Output]
    commit: str  # the pull request's own commit that it says it measured
    base_commit: str = ""  # what that was merged onto
    suite: str = ""
    shard: tuple[int, int] | None = None
    partial: bool = False
    harness_failure: str = ""
    run_id: str = ""
    attempt_id: str = ""
    job_key: str = ""
    is_paired_head: bool = False
    is_paired_base: bool = False
    unix_time: int = 0
    in_turns: bool = False
    edits: dict[str, str] = {}
    same_work: list[str] = []
    instructions: dict[str, float] = {}
    unaffected: list[str] = []
    profiles: list[bytes] = []  # each a BenchmarkProfile

    def run(self) -> Run:
        run = Run(
            suite=self.suite,
            shard=Shard(index=self.shard[0], count=self.shard[1]) if self.shard else None,
            partial=self.partial,
            empty=not (self.outputs or self.harness_failure or self.profiles),
            harness_failure=self.harness_failure,
            attempt_id=self.attempt_id,
            job_key=self.job_key,
            edits={name: BenchmarkEdit.Value(edit) for name, edit in self.edits.items()},
            same_work=self.same_work,
            instructions=self.instructions,
            unaffected=self.unaffected,
        )
        if self.is_paired_head or self.is_paired_base:
            run.paired_side = (_BASES if self.is_paired_base else _HEADS)[self.in_turns]
        return run

    def checked_profiles(self) -> list[BenchmarkProfile]:
        check_amount(len(self.profiles), sum(map(len, self.profiles)))
        profiles = list(map(BenchmarkProfile.FromString, self.profiles))
        for each in profiles:
            check_profile(each)
        return profiles

    def profiled(self, _: Revision) -> list[Profiled]:
        """Returns the profiles, which the job that measured has placed in the repository."""
        return [Profiled(each.name, unpack(each.profile)) for each in self.checked_profiles()]


def write_bundle(folder: Path, upload: RunUpload) -> Path:
    run, placement = upload.header.run, upload.placement
    upload.refuse_secrets(secrets := Secrets())
    bundle = Bundle(
        version=1,
        outputs=[_placed(output, placement) for output in upload.outputs],
        commit=run.revision.head_commit or run.revision.commit,
        base_commit=run.revision.base_commit,
        suite=run.suite,
        shard=(run.shard.index, run.shard.count) if run.HasField("shard") else None,
        partial=run.partial,
        harness_failure=run.harness_failure,
        run_id=run.run_id,
        attempt_id=run.attempt_id,
        job_key=placement.job_key,
        is_paired_head=run.paired_side in _HEADS,
        is_paired_base=run.paired_side in _BASES,
        in_turns=is_turns(run),
        edits={name: BenchmarkEdit.Name(edit) for name, edit in run.edits.items()},
        same_work=list(run.same_work),
        instructions=dict(run.instructions),
        unaffected=list(run.unaffected),
        unix_time=run.measure_time.seconds,
        profiles=[pack(each).SerializeToString() for each in upload.profiles],
    )
    # MessagePack keeps NaN and bytes, which JSON has no words for.
    data = secrets.masked(msgspec.msgpack.encode(bundle, enc_hook=list))
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{_content_id(data)}{_SUFFIX}"
    path.write_bytes(data)
    return path


def read_bundles(folder: Path) -> dict[str, Bundle]:
    """Returns a folder's bundles by a hash of their content, oldest first."""
    paths = [path for path in folder.rglob(f"*{_SUFFIX}") if path.is_file() and not path.is_symlink()]
    if not paths:
        raise InvalidInput(f"{folder} holds no bundle; the job that measures saves one with --bundle")
    if len(paths) > _MOST_FILES or sum(path.stat().st_size for path in paths) > _MOST_BYTES:
        raise InvalidInput(
            f"{folder} holds over {_MOST_FILES} bundles or {_MOST_BYTES >> 20} MiB; save fewer"
        )
    bundles = {}
    for path in paths:
        data = path.read_bytes()
        try:
            bundle = msgspec.msgpack.decode(data, type=Bundle)
            bundle.run()
            bundle.checked_profiles()
        except (msgspec.DecodeError, DecodeError, InvalidInput, ValueError) as error:
            raise InvalidInput(
                f"{path.name!r} is not a bundle ({str(error)!r}); use one version of benchgate in both jobs"
            ) from error
        for output in bundle.outputs:
            output.origin, output.new_levels = None, []
        bundles[_content_id(data)] = bundle
    return dict(sorted(bundles.items(), key=lambda item: item[1].unix_time))


def _placed(output: Output, placement: Placement) -> Output:
    """Returns the output with the measuring machine's facts, since another machine will submit it."""
    environment = placement.environment(output)
    machine = environment.machine
    return msgspec.structs.replace(
        output,
        context=dict(environment.context),
        machine=Machine(tuple(machine.processor_models), machine.processor_count, machine.memory_regions),
        testbed=environment.testbed,
        machine_key=environment.machine_key,
    )


def _content_id(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=8).hexdigest()

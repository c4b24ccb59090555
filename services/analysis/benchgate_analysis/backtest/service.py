"""The BacktestService RPC."""

from collections.abc import Iterator

import grpc

from benchgate.errors import InvalidInput
from benchgate.model.identity import repository_name
from benchgate.runtime.host import Host
from benchgate.v1 import backtest_pb2 as pb
from benchgate.v1.backtest_pb2_grpc import BacktestServiceServicer, add_BacktestServiceServicer_to_server
from benchgate_analysis.backtest.scoring import Scoreboard
from benchgate_analysis.backtest.trials import choose_replays, read_ahead, read_trials

_DEFAULT_COMMITS = 50
_MOST_COMMITS = 500
_READ_AHEAD = 5  # commits; more would push each other's samples out of the cache


def install(host: Host) -> None:
    host.serve(pb.DESCRIPTOR, add_BacktestServiceServicer_to_server, Backtests(host))


class Backtests(BacktestServiceServicer):
    def __init__(self, host: Host) -> None:
        self._store = host.store

    def Backtest(
        self, request: pb.BacktestRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.BacktestResponse]:
        count = min(request.commit_count or _DEFAULT_COMMITS, _MOST_COMMITS)
        with self._store.journals.current(repository_name(request.repository)) as journal:
            branch = request.branch or journal.default_branch
            replays = choose_replays(journal, request, branch, count)
        board = None
        for done, replay in enumerate(replays):
            yield pb.BacktestResponse(replayed_count=done, commit_count=len(replays))
            if done % _READ_AHEAD == 0:
                read_ahead(self._store, replays[done : done + _READ_AHEAD])
            if trials := list(read_trials(self._store, replay)):
                has_repeats = any(trial.evidence.candidate_repeats.counts.max() > 1 for trial in trials)
                board = board or Scoreboard(
                    request.rules, bool(replay.plan.settings.policy), has_repeats, request.seed
                )
                board.add(trials)
        if board is None:
            raise InvalidInput(
                f"no commit of {branch} has earlier and later results from the same kind of machine; "
                "measure more commits, or give machines that are alike one --machine key"
            )
        yield pb.BacktestResponse(
            replayed_count=board.replayed,
            commit_count=len(replays),
            scores=board.scores(),
            noisiest=board.noisiest(),
            branch=branch,
        )

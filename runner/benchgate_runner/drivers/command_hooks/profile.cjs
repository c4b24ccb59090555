// Required first by each Node process of a timed command, and profiles it to its end.
const { writeFileSync } = require("node:fs");
const { Session } = require("node:inspector");
const { isMainThread } = require("node:worker_threads");

if (isMainThread) {
  const file = `${process.env.BENCHGATE_PROFILES}/${process.pid}.cpuprofile`;
  const session = new Session();
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.start");
  process.on("exit", () =>
    session.post("Profiler.stop", (error, answer) => error || writeFileSync(file, JSON.stringify(answer.profile))),
  );
}

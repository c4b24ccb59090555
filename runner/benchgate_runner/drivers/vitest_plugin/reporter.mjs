// Runs in Vitest's main process, puts runner.mjs in its workers, and chooses the files that they run.
// It is a reporter because that is the one extension that a command line can add to the user's own config.

import { realpathSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

import { handOver, nextRequest, plan, reply, takeOver } from "./plan.mjs";

export default class Reporter {
  onInit(vitest) {
    process.env.BENCHGATE_VITEST_PROGRAM = realpathSync(process.argv[1]);
    for (const { config } of vitest.projects) {
      config.ownRunner = config.runner;
      config.runner = fileURLToPath(new URL("runner.mjs", import.meta.url));
    }
    vitest.config.passWithNoTests = true;
    vitest.config.benchmark.outputJson = plan.results;
    if (!plan.results) vitest.reporters = []; // the user's may write files
    if (plan.listing) writeFileSync(plan.listing, "");

    const runFiles = vitest.runFiles.bind(vitest);
    const run = async (files) => {
      const configs = files.map((each) => each.project.config);
      if (configs.some((each) => each.ownRunner || each.browser?.enabled)) {
        stop("benchmarks cannot run singly in a browser, or with a runner of their own");
      }
      const outcome = await runFiles(files, false);
      const errors = [...vitest.state.getFiles().flatMap(errorsOf), ...vitest.state.getUnhandledErrors()];
      if (errors.length && !plan.results) stop(errors[0].message);
      return outcome;
    };
    vitest.runFiles = (files) => {
      if (plan.listing) return run(files);
      if (plan.results) return run(files.filter((file) => plan.names.some((name) => holds(file, name))));
      return serve(files, run);
    };
  }
}

/** Runs the file of whichever benchmark is asked for. Its worker answers until one of another file is. */
async function serve(files, run) {
  // The first file loads before anything is asked, so that both sides start at once.
  let request = { name: plan.names[0], isAwaited: true };
  while (request) {
    const file = files.find((each) => holds(each, request.name));
    if (file) {
      handOver(request);
      await run([file]);
      const { name } = request;
      request = takeOver();
      if (request?.name === name) stop(`${name} is no longer in its file`);
    } else {
      if (!request.isAwaited) reply({ error: plan.refusals[request.name] ?? "it has no such benchmark" });
      request = await nextRequest();
    }
  }
  return { testModules: [], unhandledErrors: [] };
}

function holds(file, name) {
  const place = plan.places[name];
  return place?.file === file.moduleId && place.project === (file.project.config.name ?? "");
}

function errorsOf(task) {
  return [...(task.result?.errors ?? []), ...(task.tasks ?? []).flatMap(errorsOf)];
}

function stop(reason) {
  throw Object.assign(new Error(reason), { stack: reason });
}

import { Worker } from "node:worker_threads";
import type { StartThread } from "./channel.js";
import { open } from "./client.js";
import { memoryStore } from "./memory-store.js";
import type { Client, Options } from "./types.js";

export { HeccError } from "./error.js";
export { fileStore } from "./file-store.js";
export { memoryStore };
export type * from "./types.js";

const startThread: StartThread = (receive) => {
  // Some of the process's flags, such as --input-type, are errors in a worker.
  const worker = new Worker(new URL("./node-worker.js", import.meta.url), { execArgv: [] });
  worker.on("message", receive);
  worker.on("error", (error) => receive({ crash: error.message }));
  worker.on("exit", () => receive({ crash: "it has exited" }));
  return {
    post: (message) => worker.postMessage(message),
    setBusy: (busy) => (busy ? worker.ref() : worker.unref()),
    end: () => void worker.terminate(),
  };
};

/** Checks a program, and returns a client that does its work in a worker thread. */
export function openClient(options: Options): Promise<Client> {
  return open(options, startThread, memoryStore());
}

import type { StartThread } from "./channel.js";
import { open } from "./client.js";
import { indexedDbStore } from "./indexeddb-store.js";
import type { FromWorker } from "./messages.js";
import type { Client, Options } from "./types.js";

export { HeccError } from "./error.js";
export { memoryStore } from "./memory-store.js";
export type * from "./types.js";

const startThread: StartThread = (receive) => {
  const worker = new Worker(new URL("./browser-worker.js", import.meta.url), { type: "module" });
  worker.onmessage = (event: MessageEvent<FromWorker>) => receive(event.data);
  worker.onerror = (event) => receive({ crash: event.message || "its script did not load" });
  return { post: (message) => worker.postMessage(message), setBusy: () => undefined, end: () => worker.terminate() };
};

/** Checks a program, and returns a client that does its work in a Web Worker. */
export function openClient(options: Options): Promise<Client> {
  return open(options, startThread, indexedDbStore);
}

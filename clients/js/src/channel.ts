import { HeccError } from "./error.js";
import type { FromWorker, Method, Reply, ToWorker } from "./messages.js";
import type { CallOptions, Progress } from "./types.js";

/** What browsers' workers and Node's have in common. */
export interface Thread {
  post(message: ToWorker): void;
  /** Says whether the worker has work, for which a process must stay alive. */
  setBusy(busy: boolean): void;
  end(): void;
}

export type StartThread = (receive: (message: FromWorker) => void) => Thread;

interface Pending {
  resolve: (reply: Reply) => void;
  reject: (error: Error) => void;
  onProgress: CallOptions["onProgress"];
}

/** Calls the Go client in a worker, one method at a time. */
export class Channel {
  readonly #thread: Thread;
  #pending?: Pending;
  #ended?: HeccError;

  constructor(start: StartThread) {
    this.#thread = start((message) => this.#receive(message));
  }

  /** Settles only once the worker is free again, even if it is aborted. */
  async call(method: Method, { signal, onProgress }: CallOptions, text = "", bytes = new Blob([])): Promise<Reply> {
    if (this.#ended) throw this.#ended;
    signal?.throwIfAborted();
    const abort = (): void => this.#thread.post("abort");
    signal?.addEventListener("abort", abort);
    this.#thread.setBusy(true);
    try {
      return await new Promise<Reply>((resolve, reject) => {
        this.#pending = { resolve, reject, onProgress: (event) => signal?.aborted || onProgress?.(event) };
        this.#thread.post({ method, text, bytes });
      });
    } finally {
      this.#pending = undefined;
      signal?.removeEventListener("abort", abort);
      this.#thread.setBusy(false);
    }
  }

  end(why = new HeccError("closed", "the client is closed")): void {
    this.#ended ??= why;
    this.#thread.end();
    this.#pending?.reject(this.#ended);
  }

  #receive(message: FromWorker): void {
    if ("progress" in message) {
      this.#pending?.onProgress?.(JSON.parse(message.progress) as Progress);
    } else if ("failure" in message) {
      const failure = JSON.parse(message.failure) as { code: string; message: string; hints: string[] };
      this.#pending?.reject(new HeccError(failure.code, failure.message, failure.hints));
    } else if ("crash" in message) {
      this.end(new HeccError("worker_failed", `the client's worker failed: ${message.crash}`, [
        "open a new client; a page must serve the package's whole dist folder, and allow workers and WebAssembly",
      ]));
    } else {
      this.#pending?.resolve(message);
    }
  }
}

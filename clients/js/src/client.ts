import { Channel, type StartThread } from "./channel.js";
import { HeccError, messageOf } from "./error.js";
import type { CallOptions, Client, Description, KeyStore, Options, Prediction, Row } from "./types.js";

export async function open(options: Options, start: StartThread, defaultStore: KeyStore): Promise<Client> {
  const { program, policy, keyStore = defaultStore, patience = 5000, signal, onProgress, ...rest } = options;
  const file = program === undefined ? undefined : asBlob("program", program);
  const policyText = policy === undefined ? undefined : await asBlob("policy", policy).text();
  const settings = JSON.stringify({ ...rest, patience, policy: policyText, download: !file });
  const channel = new Channel(start);
  try {
    const reply = await untilAborted(channel.call("open", { signal, onProgress }, settings, file), signal);
    const { description, keysName } = JSON.parse(reply.text) as { description: Description; keysName: string };
    return new WorkerClient(description, channel, keyStore, keysName);
  } catch (error) {
    channel.end();
    throw error;
  }
}

function asBlob(option: string, file: unknown): Blob {
  if (typeof file === "string" || file instanceof ArrayBuffer || ArrayBuffer.isView(file)) return new Blob([file as BlobPart]);
  throw new HeccError("bad_options", `${option} is neither bytes nor text`, [
    "pass the file as it is: JSON.parse rounds a program's large integers, and changes its hash",
  ]);
}

function untilAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason as Error);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    work.finally(() => signal?.removeEventListener("abort", abort)).then(resolve, reject);
  });
}

/** Spells rows as a JSON file of samples. JSON.stringify alone would turn an infinity into a gap. */
function spell(rows: readonly Row[]): string {
  if (!Array.isArray(rows)) throw new HeccError("bad_input", "the rows are not an array", ["put a single row in brackets"]);
  return JSON.stringify(rows, (_, value: unknown) => {
    if (ArrayBuffer.isView(value)) return Array.from(value as Float64Array);
    return typeof value === "bigint" || value === Infinity || value === -Infinity ? (value as number).toString() : value;
  });
}

class WorkerClient implements Client {
  readonly #channel: Channel;
  readonly #store: KeyStore;
  readonly #keysName: string;
  #hasKeys = false;
  #lastCall: Promise<unknown> = Promise.resolve();

  constructor(readonly description: Description, channel: Channel, store: KeyStore, keysName: string) {
    this.#channel = channel;
    this.#store = store;
    this.#keysName = keysName;
  }

  prepare(options: CallOptions = {}): Promise<void> {
    return this.#inTurn(options, async () => {
      await this.#ensureKeys(options);
      await this.#channel.call("connect", options);
    });
  }

  async predict(rows: readonly Row[], options: CallOptions = {}): Promise<Prediction> {
    const text = spell(rows);
    return this.#inTurn(options, async () => {
      if (!this.#hasKeys) await this.#channel.call("check", options, text);
      await this.#ensureKeys(options);
      return JSON.parse((await this.#channel.call("predict", options, text)).text) as Prediction;
    });
  }

  forgetKeys(): Promise<void> {
    return this.#inTurn({}, async () => {
      this.#hasKeys = false;
      await this.#stored(() => this.#store.delete(this.#keysName));
      await this.#channel.call("dropKeys", {});
    });
  }

  close(): void {
    this.#channel.end();
  }

  #inTurn<T>({ signal }: CallOptions, work: () => Promise<T>): Promise<T> {
    const result = this.#lastCall.then(work);
    this.#lastCall = result.catch(() => undefined);
    return untilAborted(result, signal);
  }

  async #ensureKeys(options: CallOptions): Promise<void> {
    if (this.#hasKeys) return;
    const kept = await this.#stored(() => this.#store.get(this.#keysName));
    if (kept) {
      await this.#channel.call("loadKeys", options, "", kept);
    } else {
      const made = await this.#channel.call("makeKeys", options);
      await this.#stored(() => this.#store.set(this.#keysName, made.bytes));
    }
    this.#hasKeys = true;
  }

  async #stored<T>(use: () => Promise<T>): Promise<T> {
    try {
      return await use();
    } catch (cause) {
      throw new HeccError("storage", `the key store failed: ${messageOf(cause)}`, ["pass keyStore: memoryStore() to keep nothing between visits"], { cause });
    }
  }
}

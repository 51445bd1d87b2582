// The inside of a worker, which runs the Go client.
import "./wasm_exec.js";
import { messageOf } from "./error.js";
import type { FromWorker, Method, ToWorker } from "./messages.js";

declare class Go {
  importObject: WebAssembly.Imports;
  run(instance: WebAssembly.Instance): Promise<void>;
}

declare function heccCall(
  method: Method, text: string, bytes: Uint8Array, onProgress: (event: string) => void, signal: AbortSignal,
): Promise<{ text: string; bytes: Uint8Array<ArrayBuffer> } | { failure: string }>;

/** Starts the Go client, and returns the handler of the worker's messages. */
export function host(wasm: Promise<BufferSource>, post: (message: FromWorker) => void): (message: ToWorker) => void {
  const crash = (error: unknown): void => post({ crash: messageOf(error) });
  const go = new Go();
  const started = wasm.then(async (bytes) => {
    const { instance } = await WebAssembly.instantiate(bytes, go.importObject);
    go.run(instance).then(() => crash("it has exited, as when it runs out of memory"), crash);
  });
  started.catch(crash);

  async function answer(method: Method, text: string, bytes: Blob, signal: AbortSignal): Promise<FromWorker> {
    await started;
    const given = new Uint8Array(await bytes.arrayBuffer());
    const reply = await heccCall(method, text, given, (progress) => post({ progress }), signal);
    return "failure" in reply ? reply : { text: reply.text, bytes: new Blob([reply.bytes]) };
  }

  let current = new AbortController();
  return (message) => {
    if (message === "abort") {
      current.abort();
      return;
    }
    current = new AbortController();
    answer(message.method, message.text, message.bytes, current.signal).then(post, crash);
  };
}

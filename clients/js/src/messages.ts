// What passes between a client and its worker. Every text is JSON. runtime/internal/universal/wasm has the methods.

export type Method = "open" | "makeKeys" | "loadKeys" | "dropKeys" | "connect" | "check" | "predict";

export type ToWorker = { method: Method; text: string; bytes: Blob } | "abort";

export interface Reply {
  text: string;
  bytes: Blob;
}

export type FromWorker = Reply | { progress: string } | { failure: string } | { crash: string };

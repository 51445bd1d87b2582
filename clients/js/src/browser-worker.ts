import { host } from "./host.js";
import type { ToWorker } from "./messages.js";

async function download(url: URL): Promise<ArrayBuffer> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url.href} answered ${response.status}`);
  return response.arrayBuffer();
}

const receive = host(download(new URL("./hecc.wasm", import.meta.url)), (message) => postMessage(message));
addEventListener("message", (event: MessageEvent<ToWorker>) => receive(event.data));

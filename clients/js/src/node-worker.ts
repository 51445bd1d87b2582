import { readFile } from "node:fs/promises";
import { parentPort } from "node:worker_threads";
import { host } from "./host.js";

parentPort?.on("message", host(readFile(new URL("./hecc.wasm", import.meta.url)), (message) => parentPort?.postMessage(message)));

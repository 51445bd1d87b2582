// Serves the example and the built package on loopback: node example/serve.js [PORT]
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";

/** @type {Record<string, string>} */
const types = { html: "text/html; charset=utf-8", css: "text/css", js: "text/javascript", wasm: "application/wasm" };

const server = createServer(async (request, response) => {
  if (request.url === "/") return void response.writeHead(302, { Location: "/example/index.html" }).end();
  const [path, extension = ""] = /^\/(?:example|dist)\/[\w-]+\.(html|css|js|wasm)$/.exec(request.url ?? "") ?? [];
  const body = path && (await readFile(new URL(`..${path}`, import.meta.url)).catch(() => undefined));
  if (body) response.writeHead(200, { "Content-Type": types[extension] }).end(body);
  else response.writeHead(404).end();
});

server.listen(Number(process.argv[2] ?? 8080), "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`The example is at http://127.0.0.1:${port}`);
});

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync } from "node:fs";
import { createServer, request as forward } from "node:https";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { packageFolder } from "./models.js";

async function start(t, command, args, announcement) {
  const child = spawn(command, args);
  const exited = once(child, "exit");
  const stop = async () => void (child.kill("SIGKILL"), await exited);
  t.after(stop);
  let printed = "";
  const address = await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (text) => {
        const found = announcement.exec((printed += text));
        if (found) resolve(found[1]);
      });
    }
    exited.then(() => reject(new Error(`${command} ended: ${printed}`)), reject);
  });
  return { address, stop };
}

// The server makes itself a certificate in its state folder, unless the flags give it one.
export function startServer(t, model, flags = [], state = mkdtempSync(join(model, "state-"))) {
  const args = ["serve", "--weights", join(model, "weights.bin"), "--state", state, "--listen", "127.0.0.1:0", ...flags];
  return start(t, join(model, "serve"), args, /listening address=(\S+) /);
}

export const certificateFlags = (folder) => ["--tls-cert", join(folder, "tls.crt"), "--tls-key", join(folder, "tls.key")];

export async function startExample(t) {
  return (await start(t, process.execPath, [join(packageFolder, "example", "serve.js"), "0"], /at (\S+)\n/)).address;
}

// A proxy ends TLS as a gateway does, and records each request. Its `alter` may change an answer, or hold it.
export async function startProxy(t, upstream, certificates) {
  const proxy = { requests: [], upstream, alter() {} };
  const identity = { cert: readFileSync(join(certificates, "tls.crt")), key: readFileSync(join(certificates, "tls.key")) };
  const server = createServer(identity, async (request, response) => {
    try {
      const { method, url, headers } = request;
      const seen = { method, url, headers, body: await buffer(request) };
      proxy.requests.push(seen);
      const [answer] = await once(forward(`https://${proxy.upstream}${url}`, { method, headers, rejectUnauthorized: false, agent: false }).end(seen.body), "response");
      const body = await buffer(answer);
      await proxy.alter(seen, body);
      response.writeHead(answer.statusCode, answer.headers).end(body);
    } catch {
      response.destroy();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  proxy.address = `127.0.0.1:${server.address().port}`;
  proxy.puts = (prefix) => proxy.requests.filter(({ method, url }) => method === "PUT" && url.startsWith(prefix));
  return proxy;
}

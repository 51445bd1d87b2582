// Times keys and encryptions in Chromium: npm run bench -- FOLDER, which holds model.onnx, calibration.npy and inputs.npy.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { launch } from "./support/chromium.js";
import { buildCompiler, compile } from "./support/models.js";
import { readNpy } from "./support/numpy.js";
import { startExample, startServer } from "./support/servers.js";

const visits = 5;

// Each time is from one progress event to another, as the page sees them.
async function measure([server, flat]) {
  const { openClient } = await import("/dist/browser.js");
  const start = performance.now();
  const client = await openClient({ server, notAttested: true });
  const times = { open: performance.now() - start };
  const row = client.description.inputs[0].shape.slice(1).reduceRight(
    (items, length) => Array.from({ length: items.length / length }, (_, i) => items.slice(i * length, (i + 1) * length)), flat);
  for (const which of ["first", "second"]) {
    const [first, last, asked] = [{}, {}, performance.now()];
    await client.predict([row], { onProgress: ({ type }) => void ((last[type] = performance.now()), (first[type] ??= last[type])) });
    times.keys ??= last["making-keys"] - first["making-keys"];
    times[`${which} encryption`] = first.evaluating - first.encrypting;
    times[`${which} answer`] = performance.now() - asked;
  }
  return Object.fromEntries(Object.entries(times).map(([name, time]) => [`${name} (ms)`, Math.round(time)]));
}

if (process.argv.length !== 3) throw new Error("usage: npm run bench -- FOLDER");
const source = resolve(process.env.INIT_CWD ?? ".", process.argv[2]);
const built = mkdtempSync(join(tmpdir(), "hecc-js-"));
const cleanups = [() => rmSync(built, { recursive: true, force: true })];
const scope = { after: (cleanup) => cleanups.unshift(cleanup) };
try {
  buildCompiler(built);
  const origin = await startExample(scope);
  const server = await startServer(scope, compile(built, "model", source), ["--allow-origin", origin], join(built, "state"));
  const results = [];
  for (const row of readNpy(join(source, "inputs.npy")).slice(0, visits)) {
    // A new browser has neither keys nor compiled code.
    const browser = await launch(join(built, "state"));
    scope.after(() => browser.close());
    const page = await browser.newPage();
    await page.goto(origin);
    results.push(await page.evaluate(measure, [server.address, row]));
    await browser.close();
  }
  console.table(results);
} finally {
  for (const cleanup of cleanups) await cleanup();
}

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertCancer, built, cancer, serve } from "./support/fixtures.js";
import { packageFolder } from "./support/models.js";

test("the tarball installs, has types, and works without Go", async (t) => {
  const cwd = mkdtempSync(join(built, "user-"));
  // Other tests are using dist, so it is not built again.
  execFileSync("npm", ["pack", "--ignore-scripts", "--pack-destination", cwd], { cwd: packageFolder, stdio: "pipe" });
  const [tarball] = readdirSync(cwd);
  writeFileSync(join(cwd, "package.json"), '{"type": "module"}');
  execFileSync("npm", ["install", "--offline", "--no-audit", `./${tarball}`], { cwd, stdio: "pipe" });
  assert.match(readFileSync(join(cwd, "node_modules", "hecc", "dist", "wasm_exec.LICENSE"), "utf8"), /The Go Authors/);

  // The script does not close its client, and must end all the same.
  writeFileSync(join(cwd, "use.ts"), `
    import { openClient, type Answer } from "hecc/node";
    const client = await openClient({ server: "${(await serve(t, "cancer")).address}", notAttested: true });
    const answers: Answer[] = (await client.predict([{ X: [${cancer.rows[0]}] }])).rows;
    console.log(JSON.stringify(answers[0].outputs));
    // @ts-expect-error: there must be a reason to trust the server
    const untrusted = () => openClient({ server: "localhost" });
  `);
  execFileSync(join(packageFolder, "node_modules", ".bin", "tsc"), ["--strict", "--module", "nodenext", "--target", "es2022", "use.ts"], { cwd, stdio: "inherit" });
  const env = { NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS, PATH: "" };
  assertCancer(JSON.parse(execFileSync(process.execPath, ["use.js"], { cwd, env })), 0);
});

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertCancer, built, cancer } from "./support/fixtures.js";
import { go, packageFolder } from "./support/models.js";

const model = join(built, "cancer");
const goRoot = execFileSync("go", ["env", "GOROOT"], { cwd: model, encoding: "utf8" }).trim();
const runners = { js: join(goRoot, "lib", "wasm", "wasm_exec_node.js"), wasip1: join(packageFolder, "test", "support", "wasi.js") };

for (const [system, runner] of Object.entries(runners)) {
  test(`the generated client works under GOOS=${system}`, () => {
    const cwd = mkdtempSync(join(built, `${system}-`));
    go(model, ["build", "-trimpath", "-o", cwd, "./client", "./cmd/client"], { GOOS: system, GOARCH: "wasm" });
    // Go's glue has room for only a small environment.
    const client = (...args) => execFileSync(process.execPath, [runner, "client", ...args], { cwd, env: {}, stdio: "pipe" });
    client("keygen", "--secret", "secret", "--keys", "keys");
    client("encrypt", "--secret", "secret", "--input", cancer.inputs, "--limit", "3", "--output", "x");
    execFileSync(join(model, "serve"), ["eval", "--weights", join(model, "weights.bin"), "--keys", "keys", "--input", "x", "--output", "y"], { cwd, stdio: "pipe" });
    client("decrypt", "--secret", "secret", "--input", "y", "--output", "y.json");
    const answers = JSON.parse(readFileSync(join(cwd, "y.json")));
    assert.equal(answers.length, 3);
    answers.forEach(assertCancer);
  });
}

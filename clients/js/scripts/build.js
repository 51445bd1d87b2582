// Builds dist: the TypeScript, the Go client as WebAssembly, and the glue that belongs to the Go that built it.
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const here = fileURLToPath(new URL("..", import.meta.url));
const dist = join(here, "dist");
const repository = join(here, "..", "..");

rmSync(dist, { recursive: true, force: true });
execFileSync(process.execPath, [createRequire(import.meta.url).resolve("typescript/bin/tsc")], { cwd: here, stdio: "inherit" });
execFileSync("go", ["build", "-trimpath", "-ldflags=-s -w", "-o", join(dist, "hecc.wasm"), "./runtime/internal/universal/wasm"], {
  cwd: repository,
  env: { ...process.env, GOOS: "js", GOARCH: "wasm" },
  stdio: "inherit",
});
const goRoot = execFileSync("go", ["env", "GOROOT"], { cwd: repository, encoding: "utf8" }).trim();
copyFileSync(join(goRoot, "lib", "wasm", "wasm_exec.js"), join(dist, "wasm_exec.js"));
// Homebrew keeps the licence one folder up.
const licence = join(goRoot, "LICENSE");
copyFileSync(existsSync(licence) ? licence : join(goRoot, "..", "LICENSE"), join(dist, "wasm_exec.LICENSE"));

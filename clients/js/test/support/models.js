// Compiles models and builds their servers, into a folder that all tests share.
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const packageFolder = fileURLToPath(new URL("../..", import.meta.url));
export const repository = join(packageFolder, "..", "..");

export function go(folder, args, env = {}) {
  execFileSync("go", args, { cwd: folder, env: { ...process.env, ...env }, stdio: "inherit" });
}

export function buildCompiler(built) {
  go(repository, ["build", "-trimpath", "-o", join(built, "hecc"), "./cmd/hecc"]);
}

export function compile(built, name, source, { flags = [], server = true } = {}) {
  const calibration = readdirSync(source).find((file) => file.startsWith("calibration."));
  const folder = join(built, name);
  execFileSync(join(built, "hecc"), ["compile", join(source, "model.onnx"), "--calibration", join(source, calibration), "-o", folder, ...flags], { stdio: "pipe" });
  if (server) go(folder, ["build", "-trimpath", "-o", "serve", "./cmd/server"]);
  return folder;
}

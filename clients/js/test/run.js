// Builds what the tests share, and runs them: npm test [-- FILE...]. Node reads NODE_EXTRA_CA_CERTS only as it starts.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildCompiler, compile, packageFolder, repository } from "./support/models.js";
import { startServer } from "./support/servers.js";

const built = mkdtempSync(join(tmpdir(), "hecc-js-"));
try {
  buildCompiler(built);
  const source = join(repository, "testmodels", "logreg_cancer");
  const cancer = compile(built, "cancer", source, { flags: ["--batch", "4"] });
  compile(built, "assisted", source, { flags: ["--mode", "assisted"], server: false });
  compile(built, "diabetes", join(repository, "testmodels", "mlp_diabetes"));
  if (process.env.HECC_SHARED) compile(built, "credit", join(process.env.HECC_SHARED, "tasks", "credit_logistic"));
  const certificates = join(built, "certificates");
  await (await startServer({ after() {} }, cancer, [], certificates)).stop();

  const all = readdirSync(join(packageFolder, "test")).filter((name) => name.endsWith(".test.js")).map((name) => join("test", name));
  const { status } = spawnSync(process.execPath, ["--test", "--test-reporter=spec", "--test-concurrency=2", "--test-timeout=600000", ...(process.argv.length > 2 ? process.argv.slice(2) : all)], {
    cwd: packageFolder,
    env: { ...process.env, HECC_JS_BUILT: built, NODE_EXTRA_CA_CERTS: join(certificates, "tls.crt") },
    stdio: "inherit",
  });
  process.exitCode = status ?? 1;
} finally {
  rmSync(built, { recursive: true, force: true });
}

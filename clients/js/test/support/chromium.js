import { execFileSync } from "node:child_process";
import { createHash, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";

// The browser trusts the one certificate in a folder, and checks all others as usual.
export function launch(certificates) {
  const key = new X509Certificate(readFileSync(join(certificates, "tls.crt"))).publicKey.export({ type: "spki", format: "der" });
  return chromium.launch({
    executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-quic", `--ignore-certificate-errors-spki-list=${createHash("sha256").update(key).digest("base64")}`],
  });
}

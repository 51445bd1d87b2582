// What run.js has built, and the answers to compare with.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { repository } from "./models.js";
import { readNpy, readNpz } from "./numpy.js";
import { certificateFlags, startProxy, startServer } from "./servers.js";

export const built = process.env.HECC_JS_BUILT ?? assert.fail("run the tests with npm test");
export const certificates = join(built, "certificates");

export const serve = (t, model, ...flags) => startServer(t, join(built, model), [...certificateFlags(certificates), ...flags]);
export const serveEnclave = (t, model, ...flags) => startServer(t, join(built, model), ["--enclave", "simulated", ...flags]);
export const proxyTo = (t, server) => startProxy(t, server.address, certificates);
export const fileOf = (model, name) => readFileSync(join(built, model, name));
export const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

const cancerSource = join(repository, "testmodels", "logreg_cancer");
export const cancer = {
  inputs: join(cancerSource, "inputs.npy"),
  rows: readNpy(join(cancerSource, "inputs.npy")),
  labels: readNpz(join(cancerSource, "expected.npz"), "output_label").flat(),
  probabilities: readNpz(join(cancerSource, "expected.npz"), "output_probability"),
};

export const needsShared = { skip: !process.env.HECC_SHARED && "HECC_SHARED is not set" };

export function readCredit() {
  const source = join(process.env.HECC_SHARED, "tasks", "credit_logistic");
  const { Inputs: inputs } = JSON.parse(fileOf("credit", "program.json")).spec;
  const columns = inputs.map(({ Name: name }) => [name, readNpz(join(source, "inputs.npz"), name).flat()]);
  const labels = readNpz(join(source, "expected.npz"), "label");
  const rows = labels.map((_, i) => Object.fromEntries(columns.map(([name, values]) => [name, values[i]])));
  return { rows, labels, probabilities: readNpz(join(source, "expected.npz"), "probabilities") };
}

export function assertNear(got, want) {
  assert.equal(got.length, want.length);
  want.forEach((value, i) => assert.ok(Math.abs(got[i] - value) < 0.002, `got ${got}, and onnxruntime ${want}`));
}

export function assertCancer(outputs, row) {
  assert.equal(outputs.output_label, cancer.labels[row]);
  assertNear(outputs.output_probability, cancer.probabilities[row]);
}

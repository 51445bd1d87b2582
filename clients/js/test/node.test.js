import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileStore, HeccError, openClient } from "hecc/node";
import { assertCancer, assertNear, built, cancer, fileOf, needsShared, proxyTo, readCredit, serve, serveEnclave, sha256 } from "./support/fixtures.js";
import { repository } from "./support/models.js";
import { readNpy } from "./support/numpy.js";
import { startServer } from "./support/servers.js";

const program = fileOf("cancer", "program.json");
const [first] = cancer.rows;

async function open(t, server, options = { notAttested: true }) {
  const client = await openClient({ server: server.address, ...options });
  t.after(() => client.close());
  return client;
}

async function stopped(t) {
  const server = await serve(t, "cancer");
  await server.stop();
  return server;
}

function fails(work, code, pattern) {
  return assert.rejects(work, (error) => {
    assert.ok(error instanceof HeccError, error);
    assert.equal(error.code, code, error.message);
    assert.match([error.message, ...error.hints].join("\n"), pattern);
    return true;
  });
}

test("batches get onnxruntime's answers, and flagged rows keep their places and are not sent again", async (t) => {
  const proxy = await proxyTo(t, await serve(t, "cancer"));
  const client = await open(t, proxy);
  assert.equal(client.description.program, sha256(program));
  // One row of the first batch of four is out of range, and the whole of the second.
  const flagged = [1, 4, 5, 6, 7];
  const rows = cancer.rows.slice(0, 10).map((row, i) => (flagged.includes(i) ? row.with(2, 1e6) : Float32Array.from(row)));
  const events = [];
  const prediction = await client.predict(rows, { onProgress: (event) => events.push(event) });

  assert.equal(prediction.rows.length, 10);
  prediction.rows.forEach(({ outputs, flag, revision }, i) => {
    assert.equal(revision, undefined);
    if (!flagged.includes(i)) return assertCancer(outputs, i);
    assert.equal(outputs, undefined);
    assert.match(flag.message, /^out of range: element \[2\] of input "X" is 1000000, outside/);
    assert.match(flag.hints[0], /units/);
  });
  assert.equal(proxy.puts("/v1/jobs/").length, 2);

  const ofType = (type) => events.filter((event) => event.type === type);
  assert.deepEqual(
    ofType("sent").map(({ method, path, bytes }) => [method, path, bytes]),
    proxy.requests.slice(1).map(({ method, url, body }) => [method, url.split("?")[0], body.length]),
  );
  const uploaded = proxy.puts("/v1/uploads/").reduce((sum, { body }) => sum + body.length, 0);
  assert.deepEqual(ofType("uploading-keys").at(-1), { type: "uploading-keys", done: uploaded, total: uploaded });
  assert.ok(ofType("making-keys").some(({ done, total }) => done > 0 && done < total));
  assert.deepEqual(events.at(-1), { type: "evaluating", done: 10, total: 10 });
});

test("a table's text, gaps and unknown categories are read as everywhere else", needsShared, async (t) => {
  const credit = readCredit();
  assert.ok(credit.rows.some((row) => Object.values(row).some(Number.isNaN)));
  const client = await open(t, await serve(t, "credit"));
  const { rows } = await client.predict(credit.rows);
  assert.deepEqual(rows.map(({ outputs }) => outputs.label), credit.labels);
  rows.forEach(({ outputs }, i) => assertNear(outputs.probabilities, credit.probabilities[i]));
  assert.match((await client.predict([{ ...credit.rows[0], purpose: "moon" }])).warnings.join(), /moon/);
  await fails(client.predict([{ ...credit.rows[0], income: Infinity }]), "bad_input", /income/);
  await fails(client.predict([{ ...credit.rows[0], age: undefined }]), "bad_input", /age/);
});

test("large keys can be interrupted and go in parts, and a result that is flagged is not sent again", async (t) => {
  const proxy = await proxyTo(t, await serve(t, "diabetes"));
  const client = await open(t, proxy);
  const controller = new AbortController();
  await assert.rejects(client.prepare({ signal: controller.signal, onProgress: ({ done }) => done > 0 && controller.abort() }), { name: "AbortError" });

  const [[row], [[expected]]] = ["inputs.npy", "expected.npy"].map((name) => readNpy(join(repository, "testmodels", "mlp_diabetes", name)));
  // The client admits each of these values, but together they take the network past its ranges.
  const corner = JSON.parse(fileOf("diabetes", "program.json")).spec.Inputs[0].Hi.Values.map((bound) => bound * 0.99);
  const events = [];
  const { rows } = await client.predict([corner, row], { onProgress: (event) => events.push(event) });
  assert.equal(events[0].type, "making-keys");
  assert.match(rows[0].flag.message, /a value inside the model/);
  assert.ok(Math.abs(rows[1].outputs.variable[0] - expected) < 3, `got ${rows[1].outputs.variable}, and onnxruntime ${expected}`);
  assert.equal(proxy.puts("/v1/jobs/").length, 2);

  let sum = 0;
  const uploaded = proxy.puts("/v1/uploads/").map(({ body }) => (sum += body.length));
  assert.ok(uploaded.length > 1);
  assert.deepEqual(events.filter(({ type }) => type === "uploading-keys").map(({ done }) => done), [0, ...uploaded]);
});

test("bad rows are refused before keys are made", async (t) => {
  const client = await open(t, await stopped(t), { program, notAttested: true });
  const events = [];
  for (const [rows, pattern] of [[[[1, 2]], /30/], [[], /no samples/], [[first.with(3, NaN)], /\[0, ?3\]|\[3\]/], [[first.with(0, "tall")], /tall/], [{ X: first }, /not an array/]]) {
    await fails(client.predict(rows, { onProgress: (event) => events.push(event) }), "bad_input", pattern);
  }
  assert.deepEqual(events, []);
});

test("bad options and programs are refused", async (t) => {
  const server = await stopped(t);
  const policy = JSON.stringify({ program: sha256(program), mrenclave: "ab".repeat(32) });
  const text = program.toString();
  const manyKeys = Array.from({ length: 2000 }, (_, i) => `{"Kind":2,"Step":${i + 1},"Level":1}`);
  const huge = text.replace(/"LogN":\d+,"Q":\[.*?\],"P":\[.*?\]/, '"LogN":16,"Q":[1152921504606584833,1152921504598720513],"P":[1152921504597016577]').replace(/"Keys":\[.*?\]/, `"Keys":[${manyKeys}]`);
  for (const [options, code, pattern] of [
    [{}, "bad_options", /exactly one/],
    [{ policy, notAttested: true }, "bad_options", /exactly one/],
    [{ simulatedEnclave: true, notAttested: true }, "bad_options", /exactly one/],
    [{ policy: "" }, "bad_options", /policy/],
    [{ notAttested: true, programHash: "0".repeat(64) }, "bad_options", /programHash/],
    [{ notAttested: true, programSha256: "" }, "bad_options", /64/],
    [{ notAttested: true, server: "http://127.0.0.1" }, "bad_options", /https/],
    [{ notAttested: true, program: JSON.parse(text) }, "bad_options", /JSON.parse/],
    [{ notAttested: true, program: "" }, "bad_program", /not JSON/],
    [{ notAttested: true, programSha256: "0".repeat(64) }, "bad_program", /not the pinned one/],
    [{ policy, program: text.replace('"Name":"X"', '"Name":"Y"') }, "bad_program", /not the pinned one/],
    [{ notAttested: true, program: text.replace(/"LogN":\d+/, '"LogN":11') }, "bad_program", /secur|log N/],
    [{ notAttested: true, program: fileOf("assisted", "program.json") }, "assisted_mode", /in plain/],
    [{ notAttested: true, program: huge }, "out_of_memory", /keys.*\n.*--max-keys/],
  ]) {
    await fails(open(t, server, { program, ...options }), code, pattern);
  }
});

test("a token is shown", async (t) => {
  const token = "a-token-for-this-test-alone";
  writeFileSync(join(built, "token"), token);
  const server = await serve(t, "cancer", "--token-file", join(built, "token"));
  await fails(open(t, server), "unauthorized", /option token/);
  const client = await open(t, server, { notAttested: true, token });
  assertCancer((await client.predict([first])).rows[0].outputs, 0);
});

test("every result needs a receipt that meets the policy", async (t) => {
  const proxy = await proxyTo(t, await serveEnclave(t, "cancer"));
  const client = await open(t, proxy, { simulatedEnclave: true });
  const [answer] = (await client.predict([first])).rows;
  assertCancer(answer.outputs, 0);
  assert.equal(answer.revision, sha256(fileOf("cancer", "weights.bin")));

  const policy = JSON.stringify({ program: sha256(program), mrenclave: "ab".repeat(32) });
  await fails((await open(t, proxy, { policy })).predict([first]), "bad_receipt", /simulated/);
  await fails((await open(t, await serve(t, "cancer"), { policy })).predict([first]), "bad_receipt", /no valid receipt/);
  proxy.alter = ({ url }, body) => url.includes("/result") && (body[1000] ^= 1);
  await fails(client.predict([first]), "bad_receipt", /output/);
});

test("keys stay in a folder until they are forgotten", async (t) => {
  const proxy = await proxyTo(t, await serve(t, "cancer"));
  const folder = join(mkdtempSync(join(built, "store-")), "keys");
  const reopen = () => open(t, proxy, { program, notAttested: true, keyStore: fileStore(folder) });
  const keySets = () => new Set(proxy.puts("/v1/uploads/").map(({ url }) => url.split("/")[3])).size;
  await (await reopen()).prepare();
  const file = join(folder, ...readdirSync(folder));
  assert.equal(statSync(file).mode & 0o777, 0o600);
  assertCancer((await (await reopen()).predict([first])).rows[0].outputs, 0);
  assert.equal(keySets(), 1);

  truncateSync(file, 5000);
  const client = await reopen();
  await fails(client.prepare(), "bad_keys", /damaged.*\nforget/);
  await client.forgetKeys();
  assert.deepEqual(readdirSync(folder), []);
  assertCancer((await client.predict([first])).rows[0].outputs, 0);
  assert.equal(keySets(), 2);
  await fails((await open(t, proxy, { notAttested: true, keyStore: fileStore(file) })).prepare(), "storage", /ENOTDIR/);
});

test("a server that is down or not trusted is explained, and one that comes back is used again", async (t) => {
  await fails(open(t, await stopped(t)), "unreachable", /ECONNREFUSED/);
  await fails(open(t, await startServer(t, join(built, "cancer"))), "unreachable", /certificate[^]*NODE_EXTRA_CA_CERTS/);

  const server = await serve(t, "cancer");
  const proxy = await proxyTo(t, server);
  const [patient, hasty] = [await open(t, proxy, { notAttested: true, patience: 60000 }), await open(t, proxy, { notAttested: true, patience: 0 })];
  await Promise.all([patient.prepare(), hasty.prepare()]);
  await server.stop();
  await fails(hasty.predict([first]), "unreachable", /is running/);
  const withoutKeys = await serve(t, "cancer");
  const onProgress = ({ type }) => type === "waiting" && (proxy.upstream = withoutKeys.address);
  assertCancer((await patient.predict([first], { onProgress })).rows[0].outputs, 0);
});

test("an abort cancels the job and leaves the client usable, and closing ends a call", async (t) => {
  const proxy = await proxyTo(t, await serve(t, "cancer"));
  const client = await open(t, proxy);
  await assert.rejects(client.prepare({ signal: AbortSignal.abort() }), { name: "AbortError" });
  const holdResult = (act) => ({ url }) => url.includes("/result") && new Promise(act);

  const controller = new AbortController();
  proxy.alter = holdResult(() => controller.abort(new Error("enough")));
  await assert.rejects(client.predict(cancer.rows, { signal: controller.signal }), /enough/);
  proxy.alter = () => {};
  const answers = await Promise.all([1, 2].map((i) => client.predict([cancer.rows[i]])));
  answers.forEach(({ rows }, i) => assertCancer(rows[0].outputs, i + 1));
  const jobs = proxy.puts("/v1/jobs/").map(({ url }) => url.split("?")[0]);
  assert.equal(jobs.length, 3);
  assert.deepEqual(proxy.requests.filter(({ method }) => method === "DELETE").map(({ url }) => url), jobs);

  proxy.alter = holdResult(() => client.close());
  await fails(client.predict([first]), "closed", /closed/);
  await fails(client.prepare(), "closed", /closed/);
});

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { launch } from "./support/chromium.js";
import { assertCancer, assertNear, built, cancer, certificates, fileOf, needsShared, proxyTo, readCredit, serve, serveEnclave, sha256 } from "./support/fixtures.js";
import { startExample, startServer } from "./support/servers.js";

const origin = await startExample({ after });
const browser = await launch(certificates);
after(() => browser.close());
const allow = ["--allow-origin", origin];
const cancerRow = (i) => Object.fromEntries(cancer.rows[i].map((value, element) => [`X[${element}]`, value]));

async function visit(t) {
  const page = await browser.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  t.after(async () => {
    await page.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(origin);
  return page;
}

async function press(page, name) {
  await page.getByRole("button", { name }).click();
  await page.locator("#working").waitFor({ state: "hidden" });
}

async function connect(page, server) {
  await page.getByLabel("Address").fill(server.address);
  await press(page, "Connect");
}

async function ask(page, row) {
  for (const [name, value] of Object.entries(row)) {
    const field = page.getByLabel(name, { exact: true });
    await (typeof value === "string" ? field.selectOption(value) : field.fill(Number.isNaN(value) ? "" : String(value)));
  }
  await press(page, "Encrypt and ask");
  return page.locator("#answer dd").allTextContents();
}

async function askCancer(page, i) {
  const [label, ...probabilities] = (await ask(page, cancerRow(i))).map(Number);
  assertCancer({ output_label: label, output_probability: probabilities }, i);
}

const problem = (page) => page.locator("#problem").innerText();

const storedValues = (page) =>
  page.evaluate(async () => {
    const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
    const blobs = await result((await result(indexedDB.open("hecc"))).transaction("keys").objectStore("keys").getAll());
    return Promise.all(blobs.map(async (blob) => [...new Uint8Array(await blob.slice(0, 256).arrayBuffer())]));
  });

test("the page gives onnxruntime's answers for the credit model", needsShared, async (t) => {
  const credit = readCredit();
  const page = await visit(t);
  await connect(page, await serve(t, "credit", ...allow));
  for (const i of [credit.labels.indexOf("defaulted"), credit.rows.findIndex((row) => Object.values(row).some(Number.isNaN))]) {
    const [label, ...probabilities] = await ask(page, credit.rows[i]);
    assert.equal(label, credit.labels[i]);
    assertNear(probabilities.map(Number), credit.probabilities[i]);
  }
});

test("keys outlast a reload until they are forgotten, and the secret key is never sent", async (t) => {
  const proxy = await proxyTo(t, await serve(t, "cancer", ...allow));
  const page = await visit(t);
  const sent = () => page.locator("#sent td:first-child").allTextContents();
  await connect(page, proxy);
  await askCancer(page, 0);
  assert.deepEqual(await sent(), ["Evaluation keys", "Your details, encrypted"]);
  await page.reload();
  await connect(page, proxy);
  await askCancer(page, 1);
  assert.deepEqual(await sent(), ["Your details, encrypted"]);

  const [before] = await storedValues(page);
  await press(page, "Forget my keys");
  assert.deepEqual(await storedValues(page), []);
  await askCancer(page, 2);
  assert.equal(proxy.puts("/v1/uploads/").length, 2);

  // The seed is the 32 bytes of the secret key's file from which the credential is derived.
  const credential = proxy.puts("/v1/jobs/")[0].headers["hecc-credential"];
  const seed = before.map((_, at) => Buffer.from(before.slice(at, at + 32)))
    .find((bytes) => sha256(Buffer.concat([Buffer.from("hecc job credential v1\0"), bytes])) === credential);
  assert.equal(seed?.length, 32);
  for (const { url, headers, body } of proxy.requests) {
    const whole = Buffer.concat([Buffer.from(url + JSON.stringify(headers)), body]);
    for (const spelling of [seed, seed.toString("hex"), seed.toString("base64")]) assert.ok(!whole.includes(spelling), url);
  }
});

test("the page explains an input that is out of range, and sends nothing", async (t) => {
  const proxy = await proxyTo(t, await serve(t, "cancer", ...allow));
  const page = await visit(t);
  await connect(page, proxy);
  assert.deepEqual(await ask(page, { ...cancerRow(0), "X[2]": 1e6 }), []);
  assert.match(await problem(page), /outside what the model can answer[^]*\[2\].* is 1000000, outside the calibrated range/);
  assert.deepEqual(proxy.puts("/"), []);
});

test("the page explains a server that is down, not trusted, or closed to its origin", async (t) => {
  const page = await visit(t);
  const server = await serve(t, "cancer", ...allow);
  await connect(page, server);
  await askCancer(page, 0);
  await server.stop();
  assert.deepEqual(await ask(page, {}), []);
  assert.match(await problem(page), /^No answer from the server[^]*cannot be reached[^]*is running/);
  await connect(page, server);
  assert.match(await problem(page), /^No answer from the server[^]*cannot be reached[^]*is running/);

  await connect(page, await startServer(t, join(built, "cancer"), allow));
  assert.match(await problem(page), /^No answer from the server[^]*cannot be reached[^]*certificate: open https:\S+\/healthz/);
  await connect(page, await serve(t, "cancer", "--allow-origin", "https://example.com"));
  assert.match(await problem(page), new RegExp(`does not allow this page's origin[^]*--allow-origin ${origin}`));
});

test("a model's text stays text", async (t) => {
  const page = await visit(t);
  await page.evaluate(async () => {
    const { showAnswer, showProblem } = await import("/example/view.js");
    const { buildFields } = await import("/example/form.js");
    const tensor = { name: "<img>", shape: [2], type: "text", columns: ["<img>", "<img>"], classes: ["<img>"], categories: ["<img>"] };
    buildFields(document.getElementById("fields"), [tensor]);
    showAnswer([tensor], { "<img>": ["<img>", "<img>"] }, ["<img>"]);
    showProblem("<img>", { message: "<img>", hints: ["<img>"] });
  });
  assert.equal(await page.locator("img").count(), 0);
  assert.deepEqual(await page.locator("#answer dd").allTextContents(), ["<img>", "<img>"]);
});

test("a page's own worker can be the caller", async (t) => {
  const options = { server: (await serve(t, "cancer", ...allow)).address, notAttested: true };
  const page = await visit(t);
  const body = `import { openClient } from "/dist/browser.js";
    openClient(${JSON.stringify(options)}).then((client) => client.predict([[${cancer.rows[0]}]])).then(postMessage, (error) => postMessage(error.message));`;
  await page.context().route("**/own.js", (route) => route.fulfill({ contentType: "text/javascript", body }));
  const reply = await page.evaluate(() => new Promise((resolve) => (new Worker("/own.js", { type: "module" }).onmessage = ({ data }) => resolve(data))));
  assertCancer(reply.rows?.[0].outputs ?? assert.fail(reply), 0);
});

test("a browser checks the pin and each receipt", async (t) => {
  const proxy = await proxyTo(t, await serveEnclave(t, "cancer", ...allow));
  const page = await visit(t);
  const predict = (programSha256) =>
    page.evaluate(async ([options, row]) => {
      const { openClient } = await import("/dist/browser.js");
      return openClient(options).then((client) => client.predict([row])).then(({ rows }) => rows[0], ({ code }) => code);
    }, [{ server: proxy.address, simulatedEnclave: true, programSha256 }, cancer.rows[0]]);

  assert.equal(await predict("0".repeat(64)), "bad_program");
  assert.deepEqual(proxy.puts("/"), []);
  const pin = sha256(fileOf("cancer", "program.json"));
  const answer = await predict(pin);
  assertCancer(answer.outputs, 0);
  assert.equal(answer.revision, sha256(fileOf("cancer", "weights.bin")));
  proxy.alter = ({ method, url }, body) => method === "GET" && url.includes("/result") && (body[1000] ^= 1);
  assert.equal(await predict(pin), "bad_receipt");
});

import { HeccError, openClient } from "../dist/browser.js";
import { byId } from "./dom.js";
import { buildFields } from "./form.js";
import { clearOutcome, showAnswer, showProblem, showProgress, showStatus } from "./view.js";

/** @import { CallOptions, Client, Row } from "../dist/browser.js" */

/** @type {Record<string, string>} */
const titles = {
  unreachable: "No answer from the server",
  origin_refused: "The server does not serve this page",
  unauthorized: "The server wants a token",
  bad_input: "The model cannot take these details",
};

/** @type {{ client: Client, readRow: () => Row } | undefined} */
let model;

/** @type {(id: string) => string} */
const typed = (id) => /** @type {HTMLInputElement} */ (byId(id)).value.trim();

/** @type {(busy: boolean) => void} */
function setBusy(busy) {
  byId("working").hidden = !busy;
  for (const button of document.querySelectorAll("form button")) button.toggleAttribute("disabled", busy);
}

/** @type {(work: (options: CallOptions) => Promise<void>) => Promise<void>} */
async function attempt(work) {
  const cancel = new AbortController();
  const focused = /** @type {HTMLElement | null} */ (document.activeElement);
  byId("cancel").onclick = () => cancel.abort();
  clearOutcome();
  setBusy(true);
  try {
    await work({ signal: cancel.signal, onProgress: showProgress });
  } catch (error) {
    showStatus(cancel.signal.aborted ? "Cancelled." : "");
    const title = error instanceof HeccError ? titles[error.code] : undefined;
    if (!cancel.signal.aborted) showProblem(title ?? "That did not work", /** @type {Error} */ (error));
  } finally {
    setBusy(false);
    focused?.focus({ preventScroll: true });
  }
}

/** @type {(options: CallOptions) => Promise<void>} */
async function connect(options) {
  model?.client.close();
  model = undefined;
  byId("details").hidden = true;
  showStatus("Getting the model's description.");
  // A page for one model fixes the address, and passes that model's policy in the place of notAttested.
  const client = await openClient({ server: typed("server"), token: typed("token"), notAttested: true, ...options });
  try {
    model = { client, readRow: buildFields(byId("fields"), client.description.inputs) };
  } catch (error) {
    client.close();
    throw error;
  }
  byId("details").hidden = false;
  showStatus("Fill in your details.");
}

/** @type {(options: CallOptions) => Promise<void>} */
async function ask(options) {
  if (!model) return;
  byId("outcome").scrollIntoView({ block: "nearest" });
  const { rows: [answer], warnings } = await model.client.predict([model.readRow()], options);
  if (answer?.outputs) {
    showStatus("Decrypted in this browser.");
    showAnswer(model.client.description.outputs, answer.outputs, [...warnings, "Nothing proves which model this server ran."]);
  } else if (answer) {
    showStatus("");
    showProblem("These details are outside what the model can answer", answer.flag);
  }
}

async function forget() {
  await model?.client.forgetKeys();
  showStatus("Your keys are deleted. The next question makes new ones.");
}

/** @type {(id: string, work: (options: CallOptions) => Promise<void>) => void} */
function onSubmit(id, work) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    attempt(work);
  };
}

onSubmit("connection", connect);
onSubmit("details", ask);
byId("forget").onclick = () => attempt(forget);

import { byId, element } from "./dom.js";

/** @import { Output, Progress, Tensor } from "../dist/browser.js" */

const bar = /** @type {HTMLProgressElement} */ (byId("progress"));

/** @type {(bytes: number) => string} */
const size = (bytes) => (bytes < 1e6 ? `${Math.round(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`);

/** @type {(text: string, share?: number) => void} */
export function showStatus(text, share) {
  byId("status").textContent = text;
  if (share === undefined) bar.removeAttribute("value");
  else bar.value = share;
}

/** @type {(event: Progress) => void} */
export function showProgress(event) {
  switch (event.type) {
    case "making-keys":
      return showStatus(`Making ${size(event.total)} of keys. This is needed only once.`, event.done / event.total);
    case "uploading-keys":
      return showStatus(`Sending ${size(event.total)} of evaluation keys.`, event.done / event.total);
    case "encrypting":
      return showStatus("Encrypting your details.");
    case "evaluating":
      return showStatus("Waiting for the encrypted answer.");
    case "waiting":
      return showStatus(`Trying again: ${event.reason}`);
    case "sent":
      if (event.bytes > 0) {
        const what = event.path.startsWith("/v1/jobs/") ? "Your details, encrypted" : "Evaluation keys";
        byId("sent").append(element("tr", element("td", what), element("td", size(event.bytes)), element("td", `${event.excerpt.slice(0, 16)}…`)));
      }
  }
}

/** @type {(title: string, problem: { message: string, hints?: readonly string[] }) => void} */
export function showProblem(title, { message, hints = [] }) {
  const advice = element("ul", ...hints.map((hint) => element("li", hint)));
  advice.className = "small";
  byId("problem").replaceChildren(element("strong", title), element("p", message), advice);
}

/** @type {(output: Output | undefined) => Output[]} */
const flatten = (output) => (Array.isArray(output) ? output.flatMap(flatten) : [output ?? null]);

/** @type {(tensors: Tensor[], outputs: Record<string, Output>, notes: string[]) => void} */
export function showAnswer(tensors, outputs, notes) {
  for (const { name, type, classes } of tensors) {
    flatten(outputs[name]).forEach((value, i, all) => {
      const term = all.length > 1 ? `${name}: ${classes?.[i % classes.length] ?? i}` : name;
      const text = type === "float" && typeof value === "number" ? value.toPrecision(4) : String(value);
      byId("answer").append(element("dt", term), element("dd", text));
    });
  }
  byId("notes").append(...notes.map((note) => element("li", note)));
}

export function clearOutcome() {
  for (const id of ["problem", "answer", "notes"]) byId(id).replaceChildren();
}

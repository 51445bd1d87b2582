import { element } from "./dom.js";

/** @import { Row, Tensor, Value } from "../dist/browser.js" */

const mostFields = 500;

/** @type {(tensor: Tensor) => number} */
const sizeOf = (tensor) => tensor.shape.reduce((size, axis) => size * axis, 1);

/** @type {(tensor: Tensor) => HTMLInputElement | HTMLSelectElement} */
function controlFor({ type, categories = [], missing }) {
  if (type === "text") return element("select", ...categories.map((category) => new Option(category, category)));
  return Object.assign(element("input"), { type: "number", step: type === "integer" ? "1" : "any", required: !missing, placeholder: missing ? "not known" : "" });
}

/** @type {(control: HTMLInputElement | HTMLSelectElement) => Value} */
const valueOf = (control) => (control instanceof HTMLInputElement ? control.valueAsNumber : control.value);

/** @type {(values: Value[], shape: number[]) => Value} */
function nest(values, [length, ...rest]) {
  if (length === undefined) return values[0] ?? null;
  const step = values.length / length;
  return Array.from({ length }, (_, i) => nest(values.slice(i * step, (i + 1) * step), rest));
}

/**
 * Gives each element of a model's inputs a field, and returns what reads them as a row.
 * @type {(container: HTMLElement, inputs: Tensor[]) => () => Row}
 */
export function buildFields(container, inputs) {
  const count = inputs.reduce((sum, tensor) => sum + sizeOf(tensor), 0);
  if (count > mostFields) throw new Error(`this model takes ${count} values, which is too many for a form`);
  container.replaceChildren();
  const groups = inputs.map((tensor) => {
    const size = sizeOf(tensor);
    const controls = Array.from({ length: size }, (_, i) => {
      const control = controlFor(tensor);
      control.id = `field-${container.childElementCount}`;
      const label = element("label", tensor.columns?.[i] ?? (size > 1 ? `${tensor.name}[${i}]` : tensor.name));
      label.htmlFor = control.id;
      container.append(element("div", label, control));
      return control;
    });
    return { tensor, controls };
  });
  return () => Object.fromEntries(groups.map(({ tensor, controls }) => [tensor.name, nest(controls.map(valueOf), tensor.shape)]));
}

// Reads the few kinds of NumPy file in which the tests' inputs and onnxruntime's answers are stored.
import { readFileSync } from "node:fs";
import { inflateRawSync } from "node:zlib";

function parse(file) {
  const start = 10 + file.readUInt16LE(8);
  const header = file.toString("latin1", 10, start);
  const [count] = /\((\d+)/.exec(header).slice(1).map(Number);
  const type = /'descr': '<(\w+)'/.exec(header)[1];
  const data = new Uint8Array(file.subarray(start)).buffer;
  const values = Array.from(new ({ f4: Float32Array, f8: Float64Array, i8: BigInt64Array }[type] ?? Uint32Array)(data), Number);
  const width = values.length / count;
  const rows = Array.from({ length: count }, (_, i) => values.slice(i * width, (i + 1) * width));
  return type[0] === "U" ? rows.map((row) => String.fromCodePoint(...row.filter(Boolean))) : rows;
}

export const readNpy = (path) => parse(readFileSync(path));

export function readNpz(path, name) {
  const zip = readFileSync(path);
  const entry = zip.lastIndexOf(`${name}.npy`) - 46;
  const local = zip.readUInt32LE(entry + 42);
  const data = zip.subarray(local + 30 + zip.readUInt16LE(local + 26) + zip.readUInt16LE(local + 28)).subarray(0, zip.readUInt32LE(entry + 20));
  return parse(zip.readUInt16LE(entry + 10) === 0 ? data : inflateRawSync(data));
}

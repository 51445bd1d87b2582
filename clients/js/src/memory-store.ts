import type { KeyStore } from "./types.js";

/** Keeps keys for as long as the store itself is kept. */
export function memoryStore(): KeyStore {
  const values = new Map<string, Blob>();
  return {
    get: (name) => Promise.resolve(values.get(name)),
    set: (name, value) => Promise.resolve(void values.set(name, value)),
    delete: (name) => Promise.resolve(void values.delete(name)),
  };
}

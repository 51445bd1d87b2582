import type { KeyStore } from "./types.js";

const table = "keys";

async function transact<T>(mode: IDBTransactionMode, ask: (keys: IDBObjectStore) => IDBRequest<T>): Promise<T> {
  const database = await new Promise<IDBDatabase>((resolve, reject) => {
    const opening = indexedDB.open("hecc", 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore(table);
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = () => reject(opening.error ?? new Error("IndexedDB did not open"));
  });
  return new Promise<T>((resolve, reject) => {
    const transaction = database.transaction(table, mode);
    const request = ask(transaction.objectStore(table));
    // A full disk shows only at the commit, after the request has succeeded.
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error ?? new Error("IndexedDB gave up"));
  }).finally(() => database.close());
}

export const indexedDbStore: KeyStore = {
  get: (name) => transact("readonly", (keys) => keys.get(name) as IDBRequest<Blob | undefined>),
  set: async (name, value) => void (await transact("readwrite", (keys) => keys.put(value, name))),
  delete: (name) => transact("readwrite", (keys) => keys.delete(name)),
};

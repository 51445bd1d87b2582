import { randomUUID } from "node:crypto";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { KeyStore } from "./types.js";

/** Keeps keys in a folder, as files that only their owner can read. */
export function fileStore(folder: string): KeyStore {
  const pathOf = (name: string): string => join(folder, `${name}.secret`);
  return {
    async get(name) {
      try {
        return new Blob([await readFile(pathOf(name))]);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
        throw error;
      }
    },
    async set(name, value) {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      const partial = join(folder, `${randomUUID()}.partial`);
      try {
        await writeFile(partial, new Uint8Array(await value.arrayBuffer()), { mode: 0o600, flush: true });
        await rename(partial, pathOf(name));
      } finally {
        await rm(partial, { force: true });
      }
    },
    delete: (name) => rm(pathOf(name), { force: true }),
  };
}

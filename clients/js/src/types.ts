/** Where a server is, and why to trust it. */
export type Options = CallOptions & Trust & {
  /** `HOST:PORT`, or an https URL. */
  server: string;
  /** The bytes or the text of program.json, unchanged. Without it, the server's is downloaded. */
  program?: Uint8Array | ArrayBuffer | string;
  /** Accept only the program file with this SHA-256. A policy pins the file by itself. */
  programSha256?: string;
  /** The bearer token, if the server wants one. */
  token?: string;
  /** Where keys stay between visits: by default IndexedDB in a browser, and memory in Node. */
  keyStore?: KeyStore;
  /** For how many milliseconds to keep asking a server that is busy, or that has answered and then gone. The default is 5000. */
  patience?: number;
};

/** Exactly one reason to accept a server's results. */
export type Trust =
  /** The bytes or the text of a policy file, which the receipt of every result must meet. */
  | { policy: Uint8Array | ArrayBuffer | string; notAttested?: false; simulatedEnclave?: false }
  /** Accept a server that cannot prove which model it runs. It still learns no input. */
  | { notAttested: true; policy?: undefined; simulatedEnclave?: false }
  /** Accept only the receipts of a simulated enclave, which prove nothing: for development. */
  | { simulatedEnclave: true; policy?: undefined; notAttested?: false };

export interface CallOptions {
  /** Ends the call, which rejects with the signal's reason. */
  signal?: AbortSignal;
  onProgress?: (event: Progress) => void;
}

/** A client of one server, for one program. Its calls run one after another, in a worker. */
export interface Client {
  readonly description: Description;
  /** Loads or makes the keys, and uploads what the server lacks. `predict` does so when it must. */
  prepare(options?: CallOptions): Promise<void>;
  /** Encrypts the rows, has the server evaluate them, and decrypts once the last response has come. */
  predict(rows: readonly Row[], options?: CallOptions): Promise<Prediction>;
  /** Deletes the keys from the client and its store. The server is told nothing. */
  forgetKeys(): Promise<void>;
  /** Ends the worker, and any call under way. The store keeps the keys. */
  close(): void;
}

/** Keeps values that hold a secret key. A name is 64 hexadecimal digits. */
export interface KeyStore {
  get(name: string): Promise<Blob | undefined>;
  /** Stores the whole value or nothing. */
  set(name: string, value: Blob): Promise<void>;
  delete(name: string): Promise<void>;
}

/** What `hecc-client describe --json` prints. Its sizes are upper bounds. */
export interface Description {
  program: string;
  mode: string;
  batch: number;
  key_bytes: number;
  request_bytes: number;
  response_bytes: number;
  inputs: Tensor[];
  outputs: Tensor[];
}

/** An input or an output, for one row. */
export interface Tensor {
  name: string;
  shape: number[];
  type: "float" | "integer" | "text";
  /** The names of an input's elements. */
  columns?: string[];
  /** The names of the places along an output's last axis. */
  classes?: string[];
  /** The texts that the model knows, or gives. */
  categories?: string[];
  /** Whether some element may be `null` or `NaN`. */
  missing?: boolean;
}

export type Value = number | bigint | boolean | string | null | ArrayLike<Value>;

/** One sample: its values by the names of inputs or columns, or the value of the model's only input. */
export type Row = Readonly<Record<string, Value>> | Value;

export type Output = number | string | null | Output[];

export interface Prediction {
  /** One for each row, in order. */
  rows: Answer[];
  /** What was odd about the rows, such as a category that the model does not know. */
  warnings: string[];
}

/** A row's outputs, or why it has none. Never send a flagged row again, or tell the server of it. */
export type Answer =
  | {
      outputs: Record<string, Output>;
      /** The SHA-256 of the weights that the verified receipt names. It is absent with `notAttested`. */
      revision?: string;
      flag?: undefined;
    }
  | { flag: { message: string; hints: string[] }; outputs?: undefined; revision?: undefined };

export type Progress =
  /** In bytes. */
  | { type: "making-keys" | "uploading-keys"; done: number; total: number }
  /** In rows. */
  | { type: "encrypting" | "evaluating"; done: number; total: number }
  /** A request that the server has answered. The excerpt is from the middle of its body, in hexadecimal. */
  | { type: "sent"; method: string; path: string; bytes: number; excerpt: string }
  /** The server is busy or away, and will be asked again. */
  | { type: "waiting"; reason: string };

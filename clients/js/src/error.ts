/** Why a call failed, and what to do about it. The README lists the codes. */
export class HeccError extends Error {
  override readonly name = "HeccError";

  constructor(
    readonly code: string,
    message: string,
    readonly hints: readonly string[] = [],
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

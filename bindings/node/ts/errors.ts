/** A policy or a key cannot be read, or is not trusted. */
export class LoadError extends Error {
  override name = "LoadError";
}

/** A session was set up or called wrongly. */
export class SessionError extends Error {
  override name = "SessionError";
}

/** @internal Gives the native module's errors their class. */
export function failingAs<T>(Kind: new (message: string) => Error, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof TypeError ? error : new Kind((error as Error).message);
  }
}

/** @internal A misplaced or misspelt option would otherwise be dropped, and with it a restriction. */
export function checkOptions(options: unknown, names: readonly string[]): void {
  if (options === undefined) return;
  const expected = (): string => `expected an object with ${names.join(" or ")}`;
  if (typeof options !== "object" || options === null) throw new TypeError(expected());
  for (const name in options) {
    if (!names.includes(name)) throw new TypeError(`${expected()}, not ${name}`);
  }
}

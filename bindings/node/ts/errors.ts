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

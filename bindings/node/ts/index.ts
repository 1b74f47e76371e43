export { LoadError, SessionError } from "./errors";
export { Policy } from "./policy";
export type { Access, Command, Decision, Effect, Finding, Folders, Link, Lookup, Rule, Segment, Verdict } from "./policy";
export type * from "./protocol";
export { Session, type SessionOptions } from "./session";

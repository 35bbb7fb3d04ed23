/** What a failure means for the caller. The names are also the failure types that Temporal shows. */
export type FailureKind = 'Failed' | 'BadInput' | 'Unreachable' | 'Busy' | 'Superseded' | 'GaveUp';

export const EXIT_CODES: Record<FailureKind, number> = {
  Failed: 1,
  Busy: 1,
  Superseded: 1,
  BadInput: 2,
  Unreachable: 3,
  GaveUp: 4,
};

/** It may pass by itself. */
export function isTransient(kind: FailureKind | undefined): boolean {
  return kind === 'Unreachable' || kind === 'Busy';
}

/** An error whose message names the object, the cause and, where there is one, the fix. */
export class Failure extends Error {
  constructor(
    readonly kind: FailureKind,
    message: string,
    /** How long the server asked us to stay away. */
    readonly retryAfterMs?: number,
  ) {
    super(message);
    this.name = kind;
  }

  get transient(): boolean {
    return isTransient(this.kind);
  }
}

export function badInput(message: string): Failure {
  return new Failure('BadInput', message);
}

/** The kind that a Temporal failure's type names. Any other type is a plain failure. */
export function parseFailureKind(type: string | null | undefined): FailureKind {
  return Object.hasOwn(EXIT_CODES, type ?? '') ? (type as FailureKind) : 'Failed';
}

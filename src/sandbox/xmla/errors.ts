export interface Message {
  kind: 'Error' | 'Warning';
  /** An unsigned HRESULT. */
  code: number;
  text: string;
}

/** Few codes are published, so a family of errors shares one here. */
export const CODES = {
  syntax: 0xc10e0002,
  metadata: 0xc1140001,
  processing: 0xc11f000e,
  keyNotFound: 0x411f0001,
  problemsLogged: 0x411c0002,
  source: 0xc1210003,
  session: 0xc10c000a,
  transaction: 0xc11c0001,
  siblingFailed: 0xc11c0006,
  cancelled: 0xc1010000,
  query: 0xc10a0004,
};

export const errorMessage = (code: number, text: string): Message => ({ kind: 'Error', code, text });

/** What the server tells its client, as opposed to a fault in the simulator itself. */
export class ServerError extends Error {
  constructor(readonly messages: Message[]) {
    super(messages.map(({ text }) => text).join(' '));
  }
}

export function serverError(code: number, text: string): ServerError {
  return new ServerError([errorMessage(code, text)]);
}

export const syntaxError = (text: string): ServerError => serverError(CODES.syntax, text);

export const metadataError = (text: string): ServerError =>
  serverError(CODES.metadata, `Errors in the metadata manager. ${text}`);

export const storageError = (text: string): ServerError =>
  serverError(CODES.processing, `Errors in the OLAP storage engine: ${text}`);

export const unsupported = (what: string): ServerError => syntaxError(`The simulator does not support ${what}.`);

/** Stops waiting, with the signal's reason, when the signal aborts. */
export async function unlessAborted<T>(signal: AbortSignal, work: T | Promise<T>): Promise<T> {
  let stop!: () => void;
  const aborted = new Promise<never>((_, reject) => (stop = () => reject(signal.reason)));
  if (signal.aborted) stop();
  signal.addEventListener('abort', stop);
  try {
    return await Promise.race([aborted, work]);
  } finally {
    signal.removeEventListener('abort', stop);
  }
}

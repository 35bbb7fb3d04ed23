import { createRequire } from 'node:module';
import { badInput, Failure } from '../../common/failure.ts';
import type { Credentials } from './login.ts';

interface ServerMessage {
  negotiateFlags: number;
  targetInfo?: Buffer;
}

/** The package has no types. Its own HTTP client is not used. */
const messages = createRequire(import.meta.url)('httpntlm/ntlm.js') as {
  createType1Message(login: { domain: string }): string;
  parseType2Message(header: string, onError: () => void): ServerMessage | null;
  createType3Message(challenge: ServerMessage, login: { domain: string; username: string; password: string }): string;
};

const EXTENDED_SECURITY = 0x80000;
/** A challenge's fixed fields take 48 bytes, which is 64 characters of base64. */
const CHALLENGE = /\bNTLM [A-Za-z0-9+/]{64,}=*/;

export function ntlm(user: string, password: string): Credentials {
  // Windows takes name@domain whole, with no domain beside it.
  const [, domain = '', name, principal] = /^(?:([^\\@]+)\\([^\\]+)|([^\\@]+@[^\\@]+))$/.exec(user) ?? [];
  const username = name ?? principal;
  if (!username) throw badInput(`server.user is "${user}". NTLM needs DOMAIN\\name or name@domain.`);

  return async (challenge) => {
    const [header] = CHALLENGE.exec(await challenge(messages.createType1Message({ domain }))) ?? [];
    const message = header && messages.parseType2Message(header, () => undefined);
    if (!message) {
      throw new Failure(
        'Failed',
        'the server gave no NTLM challenge. In IIS, enable Windows Authentication with the NTLM provider, ' +
          'and disable Anonymous Authentication.',
      );
    }
    // The library would fall back to NTLMv1, whose answer gives the password's hash away.
    if (!message.targetInfo || !(message.negotiateFlags & EXTENDED_SECURITY)) {
      throw new Failure('Failed', 'the server offers only NTLMv1. Allow NTLMv2 there, or use Basic over HTTPS.');
    }
    return messages.createType3Message(message, { domain, username, password });
  };
}

import type { TokenCredential } from '@azure/identity';
import { classify } from '../../common/classify.ts';
import { Failure } from '../../common/failure.ts';
import { keepSecret } from '../../common/secrets.ts';
import type { ServerConfig } from '../../config/settings.ts';

export interface Token {
  value: string;
  renewAt: number;
}

/** Leaves room for a slow request, and for clocks that differ. */
const MARGIN_MS = 5 * 60_000;
/** The library keeps only the text of a network error. */
const OUTAGE = /network_error|endpoints_resolution_error|temporarily_unavailable|request_throttled/;

/** The library is slow to load, so it waits for the first token. */
export function entraCredential({ tenant, user, password }: ServerConfig): TokenCredential {
  keepSecret(password);
  const load = async (): Promise<TokenCredential> => {
    const { ClientSecretCredential, DefaultAzureCredential } = await import('@azure/identity');
    return user
      ? new ClientSecretCredential(tenant!, user, password!)
      : new DefaultAzureCredential({ tenantId: tenant });
  };
  let loaded: Promise<TokenCredential> | undefined;
  return { getToken: async (scopes, options) => (await (loaded ??= load())).getToken(scopes, options) };
}

export async function entraToken(credential: TokenCredential, scope: string, signal: AbortSignal): Promise<Token> {
  const access = await credential.getToken(scope, { abortSignal: signal }).catch((error: unknown) => {
    const { message, transient } = classify(error);
    if (transient || OUTAGE.test(message)) throw new Failure('Unreachable', `Entra did not answer: ${message}`);
    throw noToken(message);
  });
  if (!access) throw noToken('the credential has none.');
  keepSecret(access.token, access.expiresOnTimestamp + MARGIN_MS);
  return { value: access.token, renewAt: access.expiresOnTimestamp - MARGIN_MS };
}

function noToken(why: string): Failure {
  const fix = "Check server.tenant, server.user and server.password, or without them the worker's Azure identity.";
  return new Failure('Failed', `Entra gave no token. ${fix} The cause: ${why}`);
}

import { createRequire } from 'node:module';
import { badInput, Failure } from '../../common/failure.ts';
import type { Credentials } from './login.ts';

/** Declared here, so that the build does not need the optional package. */
interface Library {
  GSS_MECH_OID_KRB5: number;
  initializeClient(service: string, options: { mechOID: number }): Promise<{ step(input: string): Promise<string> }>;
}

const NO_KDC = /Cannot contact any KDC|No authority could be contacted/i;

/** Logs in as the account that runs the process, with a new token for each request. */
export function kerberos(spn: string): Credentials {
  const [, service, host] = /^([^/@\s]+)[/@]([^/@\s]+)$/.exec(spn) ?? [];
  if (!host) throw badInput(`server.spn is "${spn}". Write it like HTTP/olap.example.com, without a realm.`);
  // SSPI and GSSAPI spell the same name differently.
  const target = `${service}${process.platform === 'win32' ? '/' : '@'}${host}`;
  const library = load();

  return async () => {
    try {
      // Not SPNEGO, which may fall back to NTLM and then needs a second round.
      const client = await library.initializeClient(target, { mechOID: library.GSS_MECH_OID_KRB5 });
      return `Negotiate ${await client.step('')}`;
    } catch (error) {
      const { message } = error as Error;
      throw new Failure(
        NO_KDC.test(message) ? 'Unreachable' : 'Failed',
        `there is no Kerberos ticket for ${spn} (${message}). ` +
          'Check server.spn, and that this account has a ticket (kinit) or a keytab (KRB5_CLIENT_KTNAME).',
      );
    }
  };
}

function load(): Library {
  try {
    return createRequire(import.meta.url)('kerberos') as Library;
  } catch (error) {
    throw badInput(
      `server.auth is kerberos, but the optional package kerberos did not load (${(error as Error).message.split('\n')[0]}). ` +
        'Install a C++ compiler and the Kerberos headers (libkrb5-dev), then install cubekeeper again ' +
        'with "npm install --include=optional". Or use ntlm.',
    );
  }
}

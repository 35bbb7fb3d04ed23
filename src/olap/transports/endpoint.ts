import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { Agent } from 'node:http';
import { badInput } from '../../common/failure.ts';
import { keepSecret } from '../../common/secrets.ts';
import type { ServerConfig } from '../../config/settings.ts';
import { readCredentials } from '../login/credentials.ts';
import type { Credentials } from '../login/login.ts';

/** Opens the socket for a host name, in place of DNS and TCP. */
export type Dial = Agent['createConnection'];

export interface Target {
  url: URL;
  /** PEM certificates to trust in place of the public authorities. */
  ca?: string;
  dial?: Dial;
}

export interface Endpoint extends Target {
  /** For messages: the address without its query, which may hold a token. */
  label: string;
  credentials: Credentials;
}

export function parseEndpoint(server: ServerConfig): Endpoint {
  keepSecret(server.password);
  const url = URL.canParse(server.url) ? new URL(server.url) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw badInput('server.url is not an HTTP address. Write it like https://olap.example.com/OLAP/msmdpump.dll.');
  }
  const label = url.origin + url.pathname;
  if (url.username || url.password) {
    throw badInput(`The address ${label} holds a login. Move it to server.user and server.password, with auth: basic.`);
  }
  return { url, label, credentials: readCredentials(server, url, label), ca: server.ca && readAuthorities(server.ca) };
}

export function readAuthorities(file: string): string {
  try {
    const pem = readFileSync(file, 'utf8');
    // TLS would skip a file that it cannot parse, and then blame the server.
    new X509Certificate(pem);
    return pem;
  } catch (error) {
    throw badInput(
      `server.ca: ${file} cannot be read as a PEM certificate (${(error as Error).message}). ` +
        "Export the authority's certificate as Base-64 X.509, and give its path.",
    );
  }
}

import { badInput } from '../../common/failure.ts';
import { keepSecret } from '../../common/secrets.ts';
import type { ServerConfig } from '../../config/settings.ts';

export interface Endpoint {
  url: URL;
  /** For messages: the address without its query, which may hold a token. */
  label: string;
  authorization?: string;
}

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export function endpointOf(server: ServerConfig): Endpoint {
  keepSecret(server.password);
  const url = URL.canParse(server.url) ? new URL(server.url) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw badInput('server.url is not an HTTP address. Write it like https://olap.example.com/OLAP/msmdpump.dll.');
  }
  const label = url.origin + url.pathname;
  if (url.username || url.password) {
    throw badInput(`The address ${label} holds a login. Move it to server.user and server.password, with auth: basic.`);
  }
  if (server.auth === 'anonymous') return { url, label };
  if (url.protocol === 'http:' && !LOOPBACK.test(url.hostname)) {
    throw badInput(`Basic authentication would send the password to ${label} unencrypted. Use an https:// address.`);
  }
  if (!server.user || server.password === undefined) {
    throw badInput(`Basic authentication at ${label} needs server.user and server.password.`);
  }
  const login = Buffer.from(`${server.user}:${server.password}`).toString('base64');
  keepSecret(login);
  return { url, label, authorization: `Basic ${login}` };
}

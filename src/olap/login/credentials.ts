import { badInput } from '../../common/failure.ts';
import { keepSecret } from '../../common/secrets.ts';
import type { ServerConfig } from '../../config/settings.ts';
import { kerberos } from './kerberos.ts';
import type { Credentials } from './login.ts';
import { ntlm } from './ntlm.ts';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export function readCredentials(server: ServerConfig, url: URL, label: string): Credentials {
  const { auth, user, password } = server;
  if (auth === 'anonymous') return () => Promise.resolve(undefined);
  if (auth === 'entra')
    throw badInput(`Entra tokens are not sent to ${label}. Use an asazure:// or powerbi:// address.`);
  if (auth === 'kerberos') return kerberos(server.spn ?? `HTTP/${url.hostname}`);
  if (!user || password === undefined) throw badInput(`The login at ${label} needs server.user and server.password.`);
  if (auth === 'ntlm') return ntlm(user, password);
  if (url.protocol === 'http:' && !LOOPBACK.test(url.hostname)) {
    throw badInput(`Basic authentication would send the password to ${label} unencrypted. Use an https:// address.`);
  }
  const login = Buffer.from(`${user}:${password}`).toString('base64');
  keepSecret(login);
  return () => Promise.resolve(`Basic ${login}`);
}

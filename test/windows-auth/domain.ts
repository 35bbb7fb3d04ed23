// An MIT KDC, a private CA and Apache with mod_auth_gssapi: all on loopback, in a temporary folder.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';

export const PASSWORD = 'Corr3ct h0rse;&';
const MODULES = ['mpm_prefork', 'authn_core', 'authz_core', 'authz_user', 'auth_gssapi', 'proxy', 'proxy_http', 'ssl'];

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

async function serve(port: number, command: string, args: string[], env = {}) {
  // Apache signals its whole process group when it stops, so it gets its own.
  const child = spawn(command, args, {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'ignore', 'inherit'],
    detached: true,
  });
  const exited = once(child, 'exit');
  const stop = () => (child.kill(), exited);
  const listening = async () => {
    const socket = connect(port, '127.0.0.1');
    await once(socket, 'connect');
    socket.destroy();
  };
  await vi.waitFor(listening, 20_000).catch((error) => stop().then(() => Promise.reject(error)));
  return stop;
}

export async function startDomain() {
  const folder = mkdtempSync(join(tmpdir(), 'cubekeeper-auth-'));
  // Started by root, Apache serves as nobody.
  chmodSync(folder, 0o755);
  const at = (name: string) => join(folder, name);
  const run = (command: string, args: string[], input?: string) =>
    execFileSync(command, args, { cwd: folder, input, stdio: 'pipe' });
  const kdcPort = await freePort();
  const kdc = `127.0.0.1:${kdcPort}`;
  writeFileSync(
    at('krb5.conf'),
    `[libdefaults]
      default_realm = CORP.TEST
      dns_lookup_kdc = false
      dns_lookup_realm = false
      dns_canonicalize_hostname = false
      qualify_shortname = ""
    [realms]
      CORP.TEST = {
        kdc = ${kdc}
        kdc_listen = ${kdc}
        kdc_tcp_listen = ${kdc}
        database_name = ${at('principals')}
        key_stash_file = ${at('stash')}
      }
    `.replace(/^ +/gm, ''),
  );
  Object.assign(process.env, {
    KRB5_CONFIG: at('krb5.conf'),
    KRB5_KDC_PROFILE: at('krb5.conf'),
    KRB5CCNAME: `FILE:${at('tickets')}`,
    KRB5_CLIENT_KTNAME: at('client.keytab'),
  });
  const admin = (query: string) => run('/usr/sbin/kadmin.local', ['-q', query]);
  run('/usr/sbin/kdb5_util', ['create', '-s', '-P', 'master']);
  admin(`addprinc -pw "${PASSWORD}" etl`);
  for (const spn of ['HTTP/localhost', 'HTTP/elsewhere']) admin(`addprinc -randkey ${spn}`);
  admin('ktadd -k http.keytab HTTP/localhost');
  writeFileSync(at('ntlm-users'), `CORP:etl:${PASSWORD}\n:etl@corp.test:${PASSWORD}\n`);

  const certify = (name: string, more: string) =>
    run(
      'openssl',
      `req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.pem ${more}`.split(' '),
    );
  certify('ca', '-days 1');
  certify('localhost', '-CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:localhost');
  chmodSync(at('http.keytab'), 0o644);
  const stopKdc = await serve(kdcPort, '/usr/sbin/krb5kdc', ['-n']);

  /** Puts Apache before a server until the test ends, and gives its HTTPS address. */
  async function guard(backend: string, mechanism: 'ntlmssp' | 'krb5') {
    const port = await freePort();
    const { origin, pathname } = new URL(backend);
    writeFileSync(
      at('httpd.conf'),
      `${MODULES.map((name) => `LoadModule ${name}_module /usr/lib/apache2/modules/mod_${name}.so`).join('\n')}
      ServerName localhost
      Listen 127.0.0.1:${port}
      User nobody
      Group nogroup
      PidFile httpd.pid
      DefaultRuntimeDir .
      ErrorLog error.log
      StartServers 20
      MaxSpareServers 30
      SSLEngine on
      SSLCertificateFile localhost.pem
      SSLCertificateKeyFile localhost.key
      ProxyPass / ${origin}/ disablereuse=on
      <Location />
        AuthType GSSAPI
        AuthName OLAP
        GssapiAllowedMech ${mechanism}
        GssapiConnectionBound On
        GssapiAcceptorName HTTP@localhost
        Require valid-user
      </Location>\n`,
    );
    const env = { KRB5_KTNAME: at('http.keytab'), NTLM_USER_FILE: at('ntlm-users'), KRB5RCACHETYPE: 'none' };
    const stop = await serve(port, '/usr/sbin/apache2', ['-d', folder, '-f', 'httpd.conf', '-DFOREGROUND'], env);
    onTestFinished(async () => {
      await stop();
    });
    onTestFinished(({ task }) => {
      if (task.result?.state === 'fail') console.error(readFileSync(at('error.log'), 'utf8').slice(-1000));
    });
    return `https://localhost:${port}${pathname}`;
  }

  return {
    at,
    guard,
    kinit: (password: string) => run('kinit', ['etl'], password),
    kdestroy: () => run('kdestroy', []),
    makeKeytab: () => admin('ktadd -norandkey -k client.keytab etl'),
    stop: () => stopKdc().then(() => rmSync(folder, { recursive: true })),
  };
}

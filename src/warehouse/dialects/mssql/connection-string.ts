import type mssql from 'mssql';
import { badInput, type Failure } from '../../../common/failure.ts';
import { keepSecret } from '../../../common/secrets.ts';
import { type Option, type OptionName, OPTIONS } from './connection-options.ts';

type Values = Partial<Record<OptionName, string>>;

const EXAMPLE = 'Server=host,1433;Database=name;User Id=name;Password=...';
const QUOTING = 'A value that holds a semicolon, or starts with a quote or a brace, goes in double quotes.';
/** A quoted value may hold semicolons, and doubles its closing quote. */
const PAIR =
  /([a-z][\w ]*)=\s*(?:("(?:[^"]|"")*"|'(?:[^']|'')*'|\{(?:[^}]|\}\})*\})\s*|([^\s"'{;][^;]*)?)(?:;[;\s]*|$)/giy;
const ADDRESS = /^(?:tcp:\s*)?([\w.-]+|\(local\)|[\da-f]*:[\da-f]*:[\da-f:]*)(?:\\([\w$#-]+))?(?:\s*,\s*(\d+))?$/i;

const plain = (key: string): string => key.replace(/[\s_]/g, '').toLowerCase();
const NAMES = new Map(
  Object.entries<Option>(OPTIONS).flatMap(([name, { also = [] }]) =>
    [name, ...also].map((spelling) => [plain(spelling), name as OptionName] as const),
  ),
);
const isOn = (value = ''): boolean => /^(true|yes|sspi)$/i.test(value);
const refusal = (problem: string): Failure => badInput(`The warehouse's connection string ${problem}`);

/** Reads a SQL Server connection string. Errors repeat no value, because any may be a stray part of the password. */
export function parseConnectionString(text: string): mssql.config {
  const values = readValues(text.trim());
  const { server, port, instanceName } = parseAddress(values['Data Source']);
  const number = (name: OptionName, unit = 1): number | undefined =>
    values[name] === undefined ? undefined : Number(values[name]) * unit;
  const { Encrypt: encrypt = 'Mandatory', Pooling: pooling = 'True' } = values;
  const strict = /strict/i.test(encrypt);
  const trustServerCertificate = isOn(values['Trust Server Certificate']);
  if (strict && trustServerCertificate) {
    throw refusal('has Encrypt=Strict, which always checks the certificate. Remove Trust Server Certificate.');
  }
  return {
    server,
    port,
    database: values['Initial Catalog'],
    ...parseLogin(values),
    connectionTimeout: number('Connect Timeout', 1000),
    pool: isOn(pooling) ? {} : { idleTimeoutMillis: 1 },
    options: {
      instanceName,
      encrypt: strict ? 'strict' : !/false|no|optional/i.test(encrypt),
      trustServerCertificate,
      serverName: values['Host Name In Certificate'],
      appName: values['Application Name'] ?? 'cubekeeper',
      workstationId: values['Workstation ID'],
      maxRetriesOnTransientErrors: number('Connect Retry Count'),
      connectionRetryInterval: number('Connect Retry Interval', 1000),
      packetSize: number('Packet Size'),
      multiSubnetFailover: isOn(values['Multi Subnet Failover']),
    },
  };
}

function readValues(text: string): Values {
  const values: Values = {};
  let end = 0;
  let previous: OptionName | undefined;
  let afterBarePassword = false;
  for (const [pair, key = '', quoted, bare = ''] of text.matchAll(PAIR)) {
    const value = quoted ? unquote(quoted) : bare.trim();
    const name = NAMES.get(plain(key));
    // What follows a bare password may be the rest of it.
    if (!name && afterBarePassword) throw refusal(`has an unknown option right after Password. Remove it. ${QUOTING}`);
    if (!name && value) throw refusal(`has the option ${key.trim()}, which cubekeeper does not support. Remove it.`);
    end += pair.length;
    if (!name) continue;
    if (name === 'Password') keepSecret(value);
    const { takes, fix }: Option = OPTIONS[name];
    if (value && takes && !takes.test(value)) throw refusal(`sets ${name} in a way that cannot work. ${fix}`);
    // As in Microsoft's drivers, the last of a repeated option counts, and an empty value is none.
    values[name] = value || undefined;
    previous = name;
    afterBarePassword = name === 'Password' && !quoted;
  }
  if (previous && end < text.length) throw refusal(`cannot be read after ${previous}. ${QUOTING}`);
  return values;
}

function unquote(quoted: string): string {
  const closing = quoted.at(-1)!;
  return quoted.slice(1, -1).replaceAll(closing + closing, closing);
}

function parseAddress(source?: string): { server: string; port?: number; instanceName?: string } {
  if (!source) {
    throw badInput(`The warehouse must be a SQL Server connection string (${EXAMPLE}), postgres://... or duckdb:FILE.`);
  }
  const [, host, instanceName, digits] = ADDRESS.exec(source) ?? [];
  const port = Number(digits ?? 1433);
  if (!host || port < 1 || port > 65_535) {
    throw refusal(
      'has a Data Source that is not host, host,port or host\\instance. ' +
        'Give a TCP address: named pipes, shared memory and LocalDB are not supported.',
    );
  }
  const server = /^(\.|\(local\))$/i.test(host) ? 'localhost' : host;
  // A port makes the instance's name needless, as in Microsoft's drivers.
  return instanceName && !digits ? { server, instanceName } : { server, port };
}

function parseLogin(values: Values): Partial<mssql.config> {
  const { 'User ID': login, Password: password, Authentication: method = '' } = values;
  const [, domain, user = login] = /^(.+)\\(.+)$/.exec(login ?? '') ?? [];
  if (isOn(values['Integrated Security']) && !(domain && password)) {
    throw refusal(
      'asks for Integrated Security, but the SQL Server driver cannot log in as the current user. ' +
        'Give User Id=DOMAIN\\name and Password for a Windows account, or remove it and use a SQL login.',
    );
  }
  if (method && domain) throw refusal('has both Authentication and a Windows account. Remove Authentication.');
  if (/^Active/i.test(method)) {
    if (password) throw refusal('has a Password, which its Authentication does not use. Remove one.');
    const type = /Default$/i.test(method) ? 'azure-active-directory-default' : 'azure-active-directory-msi-vm';
    return { authentication: { type, options: { clientId: login } } };
  }
  if (!user || !password) throw refusal('needs User ID and Password. SSMS and SSIS leave the password out: add it.');
  return { user, password, domain };
}

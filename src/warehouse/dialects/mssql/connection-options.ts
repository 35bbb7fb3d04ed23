// Every option that a SQL Server connection string may hold. The driver's own parser drops those that it does not know.

export interface Option {
  /** Other spellings. Letter case, spaces and underscores never count. */
  also?: string[];
  /** The values that work. */
  takes?: RegExp;
  /** What to do about any other. */
  fix?: string;
}

const FLAG = { takes: /^(true|false|yes|no)$/i, fix: 'Write True or False.' };
const SECONDS = { takes: /^[1-9]\d{0,4}$/, fix: 'Give a number of seconds, from 1.' };
const NEVER = /(?!)/;
const off = (why: string): Option => ({ takes: /^(false|no|disabled)$/i, fix: `Remove it: ${why}.` });
const refused = (why: string): Option => ({ takes: NEVER, fix: `Remove it: ${why}.` });
const OWN_POOL = refused('cubekeeper sizes its own pool');

export const OPTIONS = {
  'Data Source': { also: ['Server', 'Address', 'Addr', 'Network Address'] },
  'Initial Catalog': { also: ['Database'] },
  'User ID': { also: ['UID', 'User'] },
  Password: { also: ['PWD'] },
  'Integrated Security': {
    also: ['Trusted_Connection'],
    takes: /^(true|false|yes|no|sspi)$/i,
    fix: 'Write SSPI, True or False.',
  },
  Authentication: {
    takes: /^(Sql ?Password|Active ?Directory ?(Default|Managed ?Identity|MSI))$/i,
    fix: 'Use Sql Password, Active Directory Default or Active Directory Managed Identity. For a Windows account, remove it.',
  },
  Encrypt: {
    also: ['Use Encryption for Data'],
    takes: /^(true|false|yes|no|mandatory|optional|strict)$/i,
    fix: 'Write Mandatory, Optional or Strict.',
  },
  'Trust Server Certificate': FLAG,
  'Host Name In Certificate': {},
  'Application Name': { also: ['App'] },
  'Workstation ID': { also: ['WSID'] },
  'Connect Timeout': { also: ['Connection Timeout', 'Timeout'], ...SECONDS },
  'Connect Retry Count': { takes: /^\d{1,3}$/, fix: 'Give a number, from 0.' },
  'Connect Retry Interval': SECONDS,
  'Packet Size': {
    takes: /^(512|1024|2048|4096|8000|8192|16384)$/,
    fix: 'Give 8000, or a power of two from 512 to 16384.',
  },
  'Multi Subnet Failover': FLAG,
  Pooling: FLAG,

  // With these values they ask for what happens anyway.
  Provider: {
    takes: /^(SQLOLEDB|SQLNCLI|MSOLEDBSQL)[\d.]*$/i,
    fix: "Give the connection string of the SQL Server database that the cube reads, not the cube's own.",
  },
  Driver: { takes: /SQL Server/i, fix: 'Give the connection string of a SQL Server database.' },
  'Persist Security Info': FLAG,
  'Auto Translate': FLAG,
  'Multiple Active Result Sets': { also: ['MARS Connection'], ...FLAG },
  'Command Timeout': { takes: /^0$/, fix: 'Set it to 0 or remove it: a large move would time out on every retry.' },
  'Application Intent': { takes: /^ReadWrite$/i, fix: 'Remove it: cubekeeper writes to the warehouse.' },
  'Column Encryption Setting': off('the driver does not support Always Encrypted'),
  'User Instance': off('the driver does not support user instances'),

  'Max Pool Size': OWN_POOL,
  'Min Pool Size': OWN_POOL,
  'Failover Partner': refused("the driver does not follow mirroring. Use an availability group's listener"),
  AttachDbFilename: refused('attach the database on the server, and name it in Initial Catalog'),
  'Current Language': { also: ['Language'], ...refused("cubekeeper's sessions use us_english") },
  'Server Certificate': refused("name the authority's PEM file in the environment variable NODE_EXTRA_CA_CERTS"),
} satisfies Record<string, Option>;

export type OptionName = keyof typeof OPTIONS;

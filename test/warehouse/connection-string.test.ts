import { expect, it } from 'vitest';
import { parseConnectionString } from '../../src/warehouse/dialects/mssql/connection-string.ts';

const BASE = 'Server=db;UID=etl;PWD="Tr0ub4dor"';

it.each([
  [
    'Data Source=tcp:db,1444;Initial Catalog=DW;Persist Security Info=True;User ID=etl;Password=p=1;Pooling=False;' +
      'MultipleActiveResultSets=False;Encrypt=Mandatory;Trust Server Certificate=True;' +
      'Application Name="SQL Server Management Studio";Command Timeout=0',
    {
      server: 'db',
      port: 1444,
      database: 'DW',
      password: 'p=1',
      pool: { idleTimeoutMillis: 1 },
      options: { encrypt: true, trustServerCertificate: true, appName: 'SQL Server Management Studio' },
    },
  ],
  [
    'Data Source=db\\BI;User ID=CORP\\etl;Password=p;Provider=SQLNCLI11.1;Integrated Security=SSPI;Auto Translate=False;',
    { server: 'db', port: undefined, domain: 'CORP', user: 'etl', options: { instanceName: 'BI', encrypt: true } },
  ],
  [
    'DRIVER={ODBC Driver 18 for SQL Server}; server = .\\BI,1500 ;uid=etl;pwd={a;}}b};ENCRYPT=optional',
    { server: 'localhost', port: 1500, password: 'a;}b', options: { instanceName: undefined, encrypt: false } },
  ],
  [`${BASE};Password=' it''s; ';Encrypt=Strict`, { password: " it's; ", options: { encrypt: 'strict' } }],
  [`${BASE};Connect Timeout=5;Authentication=SqlPassword`, { connectionTimeout: 5000, user: 'etl' }],
  [
    'Server=db;Authentication="Active Directory Default"',
    { authentication: { type: 'azure-active-directory-default' } },
  ],
])('reads %s', (text, config) => {
  expect(parseConnectionString(text)).toMatchObject(config);
});

it.each([
  [`${BASE};Provider=MSOLAP.8`, 'sets Provider'],
  [`${BASE};Command Timeout=30`, 'sets Command Timeout'],
  [`${BASE};Encrypt=Ture`, 'Mandatory, Optional or Strict'],
  [`${BASE};Authentication=Active Directory Interactive`, 'sets Authentication'],
  [`${BASE};ApplicationIntent=ReadOnly`, 'sets Application Intent'],
  [`${BASE};Max Pool Size=5`, 'sets Max Pool Size'],
  [`${BASE};Enlist=True`, 'the option Enlist'],
  [`${BASE};Integrated Security=SSPI`, 'current user'],
  [`${BASE};Encrypt=Strict;TrustServerCertificate=yes`, 'Remove Trust Server Certificate'],
  [`${BASE};Server=np:db`, 'TCP address'],
  [`${BASE};Server=(localdb)\\dev`, 'TCP address'],
  [`${BASE};Server=db,99999`, 'TCP address'],
  ['Server=db;User ID=etl', 'needs User ID and Password'],
  ['Server=db;UID=etl;PWD=Tr0;ub4dor=x', 'right after Password'],
  ['Server=db;UID=etl;PWD=Tr0;ub4dor', 'cannot be read after Password'],
  ['Server=db;UID=etl;PWD="Tr0ub4dor', 'cannot be read after User ID'],
])('refuses %s without showing the password', (text, words) => {
  expect(() => parseConnectionString(text)).toThrow(words);
  expect(() => parseConnectionString(text)).not.toThrow(/Tr0|ub4dor/);
});

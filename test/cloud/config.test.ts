import { expect, test } from 'vitest';
import { parseConfig } from '../../src/config/load.ts';

const AZURE = 'asazure://west.asazure.windows.net/shop';
const PUMP = 'https://olap.example.com/msmdpump.dll';

function serverOf(server: object) {
  const file = { warehouse: 'duckdb:x', databases: { Shop: { server, measureGroups: [] } } };
  return parseConfig(JSON.stringify(file), {}).databases[0]!.server;
}

test.each([
  { url: AZURE },
  { url: 'powerbi://api.powerbi.com/v1.0/myorg/Sales Team', tenant: 'example.com', user: 'id', password: 'hidden' },
])('$url logs in through Entra by default', (server) => {
  expect(serverOf(server)).toEqual({ ...server, auth: 'entra' });
});

test.each([
  [{ url: 'asazure://other.invalid/shop' }, 'asazure://REGION'],
  [{ url: 'powerbi://api.powerbi.com/v1.0/myorg' }, 'myorg/WORKSPACE'],
  [{ url: 'powerbi://api.powerbi.com/v1.0/myorg/100%' }, '%25'],
  [{ url: AZURE, auth: 'anonymous' }, 'takes only entra'],
  [{ url: AZURE, user: 'id', password: 'hidden' }, 'tenant is missing'],
  [{ url: AZURE, tenant: 't', user: 'id' }, 'password is missing'],
  [{ url: AZURE, tenant: 'a/b' }, "not a tenant's ID"],
  [{ url: PUMP, auth: 'entra' }, 'needs an asazure://'],
  [{ url: PUMP, tenant: 't' }, 'only for asazure://'],
])('%j is refused', (server, words) => {
  expect(() => serverOf(server)).toThrow(words);
});

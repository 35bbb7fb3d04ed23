import { afterAll, describe, expect, it, vi } from 'vitest';
import { withCancellation } from '../../src/common/cancellation.ts';
import { parseConfig } from '../../src/config/load.ts';
import { connectOlap } from '../../src/olap/connect.ts';
import { gate, openShop } from '../sandbox/shop.ts';
import { PASSWORD, startDomain } from './domain.ts';

const domain = await startDomain();
afterAll(domain.stop);

const NTLM = { auth: 'ntlm', user: 'CORP\\etl', password: PASSWORD };
const KERBEROS = { auth: 'kerberos' };

async function open(login: { auth: string }) {
  const shop = await openShop();
  const url = await domain.guard(shop.sandbox.url, login.auth === 'ntlm' ? 'ntlmssp' : 'krb5');
  if (login.auth === 'kerberos') domain.kinit(PASSWORD);
  const arrived: { write: boolean }[] = [];
  shop.sandbox.hooks.intercept = (request) => void arrived.push(request);
  const connect = (changes: object = {}) => {
    const server = { url, ca: 'ca.pem', ...login, ...changes };
    const text = JSON.stringify({ warehouse: 'duckdb::memory:', databases: { Shop: { server, measureGroups: [] } } });
    return connectOlap(parseConfig(text, {}, domain.at('cubekeeper.yaml')).databases[0].server, 'Shop');
  };
  return { ...shop, url, connect, arrived };
}
const failure = (words: string) => ({ kind: 'Failed', message: expect.stringContaining(words) });

describe.each([NTLM, KERBEROS])('$auth', (login) => {
  it('carries calls in parallel, each once', async () => {
    const { connect, arrived } = await open(login);
    await connect().readModel();
    const calls = arrived.splice(0).length;
    const models = await Promise.all(Array.from({ length: 20 }, () => connect().readModel()));
    expect(models.map(({ name }) => name)).toEqual(Array(20).fill('Shop'));
    expect(arrived).toHaveLength(20 * calls);
  });

  it('fences one Batch, cancels another and commits a third', async () => {
    const { connect, arrived, sandbox, sql, rows, sessions } = await open(login);
    const olap = connect();
    const model = await olap.readModel();
    const group = await olap.readGroup('Sales', 'Orders');
    const process = group.partitions.map((partition) => ({ partition, type: 'Full' as const }));
    const changes = { dimensions: [], groups: [{ group, template: undefined, puts: [], drops: [], process }] };
    await sql('INSERT INTO dbo.orders VALUES (1, 1, 7)');
    const stall = async (signal?: AbortSignal) => {
      const reached = gate();
      sandbox.hooks.beforeCommit = () => (reached.open(), gate().opened);
      const session = await olap.openSession();
      const outcome = withCancellation(signal, () => session.send(model, changes)).catch((error) => error);
      await reached.opened;
      return { session, outcome };
    };

    const zombie = await stall();
    const writer = await olap.openSession();
    await writer.fence(zombie.session.id);
    expect(await zombie.outcome).toBeInstanceOf(Error);

    const work = new AbortController();
    const cancelled = await stall(work.signal);
    work.abort(new Error('cancelled'));
    expect(await cancelled.outcome).toMatchObject({ message: 'cancelled' });
    await cancelled.session.close();
    await vi.waitFor(async () => expect(await sessions()).not.toContain(cancelled.session.id));
    expect(rows()).toEqual({ One: 3, Two: 2 });

    sandbox.hooks.beforeCommit = undefined;
    await writer.send(model, changes);
    expect(rows()).toEqual({ One: 4, Two: 2 });
    expect(arrived.filter(({ write }) => write)).toHaveLength(3);
  });
});

it('takes name@domain for NTLM, and gives up on a wrong password', async () => {
  const { connect, arrived } = await open(NTLM);
  await expect(connect({ password: 'not-this-one' }).readModel()).rejects.toMatchObject(failure('HTTP 401'));
  expect(arrived).toEqual([]);
  await expect(connect({ user: 'etl@corp.test' }).readModel()).resolves.toMatchObject({ name: 'Shop' });
});

it('trusts only the named authority, and only for the right host', async () => {
  const { connect, arrived, url } = await open(NTLM);
  await expect(connect({ ca: undefined }).readModel()).rejects.toMatchObject(failure('Set server.ca'));
  const byAddress = connect({ url: url.replace('localhost', '127.0.0.1') });
  await expect(byAddress.readModel()).rejects.toMatchObject(failure('does not match'));
  expect(arrived).toEqual([]);
});

it('needs the right SPN, and a ticket or a keytab', async () => {
  const { connect, arrived } = await open(KERBEROS);
  await expect(connect({ spn: 'HTTP/elsewhere' }).readModel()).rejects.toMatchObject(failure('HTTP 401'));
  await expect(connect({ spn: 'HTTP/unknown' }).readModel()).rejects.toMatchObject(failure('for HTTP/unknown'));
  domain.kdestroy();
  expect(() => domain.kinit('not-this-one')).toThrow('Password incorrect');
  await expect(connect().readModel()).rejects.toMatchObject(failure('kinit'));
  expect(arrived).toEqual([]);
  domain.makeKeytab();
  await expect(connect({ spn: 'HTTP/localhost' }).readModel()).resolves.toMatchObject({ name: 'Shop' });
});

import { describe, expect, test } from 'vitest';
import { SWITCHES } from '../../src/sandbox/switches.ts';
import { batch, openBench, QUERIES, ROWS } from './bench.ts';
import { probe, type Reading, tableOf, UNSURE } from './probes.ts';
import { openSite, simulatedSite, type Site } from './site.ts';

async function probeAll(site: Site): Promise<Map<string, Reading>> {
  const readings = new Map<string, Reading>();
  for (const name of SWITCHES) readings.set(name, await probe(site, name));
  return readings;
}

const everySwitch = (on: boolean) => Object.fromEntries(SWITCHES.map((name) => [name, on]));

describe('the server', () => {
  test('shows its unconfirmed behaviours', async () => {
    const site = await openSite();
    const readings = await probeAll(site);
    process.stdout.write(`\nThe switch settings that imitate ${site.label}:\n\n${tableOf(readings)}\n\n`);
    expect([...readings.values()].filter(({ setting }) => setting !== UNSURE)).not.toEqual([]);
  });

  test('keeps the data of a partition whose annotation changes', async () => {
    const bench = await openBench(await openSite());
    await bench.send(bench.alter('A', QUERIES.A, { note: 'changed' }));
    expect((await bench.partitions()).A).toMatchObject({ processed: true, note: 'changed' });
    expect(await bench.rows()).toBe(ROWS.A + ROWS.B);
  });

  test('undoes the whole of a Batch whose last command fails', async () => {
    const bench = await openBench(await openSite());
    const before = await bench.partitions();
    const failing = batch(
      bench.create('C', QUERIES.increment),
      bench.create('D', QUERIES.broken),
      bench.alter('A', QUERIES.A, { note: 'changed' }),
      bench.process('C', 'Full'),
      bench.process('D', 'Full'),
    );
    await expect(bench.send(failing)).rejects.toMatchObject({ ground: 'source' });
    expect(await bench.partitions()).toEqual(before);
    expect(await bench.rows()).toBe(ROWS.A + ROWS.B);
  });
});

describe('the probes, on the simulator', () => {
  // While every commit moves every stamp, nothing shows whether indexing does.
  const blurred = { indexingMovesStamp: UNSURE };
  test.each([
    ['none is on', everySwitch(false), {}],
    ['all but refuseTransactions are on', { ...everySwitch(true), refuseTransactions: false }, blurred],
    ['all are on', everySwitch(true), { ...blurred, disconnectCancels: UNSURE, cancelLosesRace: UNSURE }],
  ])('read the switches when %s', async (_, switches, unsure) => {
    const readings = await probeAll(await simulatedSite(switches));
    const settings = Object.fromEntries([...readings].map(([name, { setting }]) => [name, setting]));
    expect(settings, tableOf(readings)).toEqual({ ...switches, ...unsure });
  });

  test.each(SWITCHES)('read %s when it alone is true', async (name) => {
    const { setting, evidence } = await probe(await simulatedSite({ [name]: true }), name);
    expect(setting, evidence).toBe(true);
  });
});

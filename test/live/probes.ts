// One experiment for each of the simulator's switches. None relies on how the server answers another.
import { setTimeout as sleep } from 'node:timers/promises';
import { classify } from '../../src/common/classify.ts';
import { clip } from '../../src/common/text.ts';
import { child, type XmlElement } from '../../src/common/xml.ts';
import { executeRequest } from '../../src/olap/xmla/envelope.ts';
import { readResponse } from '../../src/olap/xmla/responses.ts';
import type { Switches } from '../../src/sandbox/switches.ts';
import { batch, type Bench, openBench, QUERIES, ROWS, TICK_MS } from './bench.ts';
import { inEngine } from './cube.ts';
import { interruptAppend } from './interruptions.ts';
import { openSession, refusalOf } from './sessions.ts';
import type { Site } from './site.ts';

export const UNSURE = 'could not tell';

export interface Reading {
  setting: boolean | typeof UNSURE;
  evidence: string;
}

const BOTH = ROWS.A + ROWS.B;

async function byRows(bench: Bench, on: number, off: number): Promise<Reading> {
  const rows = await bench.rows();
  const setting = rows === on || (rows === off ? false : UNSURE);
  return { setting, evidence: `Row count ${rows}: ${on} means true, ${off} means false.` };
}

/** A refusal counts only if the control, which lacks just the doubtful part, is accepted. */
async function refuses(bench: Bench, doubtful: XmlElement, control: XmlElement[], rows: number): Promise<Reading> {
  const refusal = await refusalOf(bench.send(doubtful));
  if (refusal) {
    for (const command of control) await bench.send(command);
    return { setting: true, evidence: `Refused: ${refusal}` };
  }
  const found = await bench.rows();
  if (found === rows) return { setting: false, evidence: 'Accepted, with the right row count.' };
  return { setting: UNSURE, evidence: `Accepted, but the row count is ${found} instead of ${rows}.` };
}

async function unprocesses(bench: Bench, alter: XmlElement): Promise<Reading> {
  await bench.send(alter);
  const { processed } = (await bench.partitions()).A!;
  return processed ? byRows(bench, ROWS.B, BOTH) : { setting: true, evidence: 'The partition became unprocessed.' };
}

async function movesStamp(bench: Bench, command: XmlElement): Promise<Reading> {
  const stamp = async () => (await bench.partitions()).A!.stamp;
  const before = await stamp();
  if (!before) return { setting: UNSURE, evidence: 'The server gives no LastProcessed.' };
  await sleep(TICK_MS);
  await bench.send(command);
  const moved = (await stamp()) !== before;
  return { setting: moved, evidence: `LastProcessed ${moved ? 'moved' : 'stayed'}.` };
}

const PROBES: Record<keyof Switches, (bench: Bench) => Promise<Reading>> = {
  alterQueryUnprocesses: (bench) => unprocesses(bench, bench.alter('A', `${QUERIES.A} AND amount > 0`)),

  alterSliceUnprocesses: (bench) =>
    unprocesses(bench, bench.alter('A', QUERIES.A, { slice: '[Product].[product_key].&[1]' })),

  async addToUnprocessedLoadsIncrement(bench) {
    await bench.send(bench.process('A', 'Clear'));
    const refusal = await refusalOf(bench.send(bench.append(QUERIES.increment)));
    if (!refusal) {
      const rows = await bench.rows();
      const setting = rows === ROWS.B + ROWS.increment || UNSURE;
      return { setting, evidence: `Accepted, and loaded ${rows - ROWS.B} rows for an increment of ${ROWS.increment}.` };
    }
    await bench.send(bench.process('A', 'Full'));
    await bench.send(bench.append(QUERIES.increment));
    return { setting: false, evidence: `Refused: ${refusal}` };
  },

  emptyAddFails: (bench) => refuses(bench, bench.append(QUERIES.empty), [bench.append(QUERIES.increment)], BOTH),

  refuseMergeInBatch: (bench) => refuses(bench, batch(bench.mergeBIntoA), [bench.mergeBIntoA], BOTH),

  refuseAlterWithAdd(bench) {
    const alter = bench.alter('A', QUERIES.A, { note: 'added' });
    const apart = [batch(alter), bench.append(QUERIES.increment)];
    return refuses(bench, bench.append(QUERIES.increment, alter), apart, BOTH + ROWS.increment);
  },

  strictBatchOrder(bench) {
    const [create, process] = [bench.create('C', QUERIES.empty), bench.process('A', 'Full')];
    return refuses(bench, batch(process, create), [batch(create, process)], BOTH);
  },

  refuseDimensionsWithFacts(bench) {
    const steps = [bench.updateProducts, bench.process('A', 'Full')];
    const apart = steps.map((step) => batch(step));
    return refuses(bench, batch(...steps), apart, BOTH);
  },

  async refuseDeletingLastPartition(bench) {
    await bench.send(bench.remove('B'));
    const refusal = await refusalOf(bench.send(bench.remove('A')));
    return { setting: refusal !== undefined, evidence: refusal ? `Refused: ${refusal}` : 'Accepted.' };
  },

  async disconnectCancels(bench) {
    await interruptAppend(bench, 'disconnect');
    return byRows(bench, BOTH, BOTH + ROWS.increment);
  },

  async cancelLosesRace(bench) {
    await interruptAppend(bench, 'cancel');
    return byRows(bench, BOTH + ROWS.increment, BOTH);
  },

  async errorsAsFaults(bench) {
    const envelope = await bench.transport(executeRequest(inEngine(bench.append(QUERIES.broken)), {}));
    if (child(envelope, 'Body', 'Fault')) return { setting: true, evidence: 'A failed Batch gave a SOAP fault.' };
    const refusal = await refusalOf(Promise.resolve().then(() => readResponse(envelope, 'Execute')));
    if (refusal) return { setting: false, evidence: 'A failed Batch gave errors inside its result.' };
    return { setting: UNSURE, evidence: 'A query of a missing table gave no error.' };
  },

  stampsMoveWithDatabase: (bench) => movesStamp(bench, bench.process('B', 'Full')),

  async indexingMovesStamp(bench) {
    await bench.send(bench.process('A', 'Data'));
    const reading = await movesStamp(bench, bench.process('A', 'Indexes'));
    if (reading.setting !== true || !(await PROBES.stampsMoveWithDatabase(bench)).setting) return reading;
    return { setting: UNSURE, evidence: 'LastProcessed moved, but it moves with every commit.' };
  },

  async refuseTransactions(bench) {
    const session = await openSession(bench);
    const refusal = await refusalOf(session.begin());
    // After a refusal this is the control: the session takes other commands.
    await session.send(bench.append(QUERIES.increment));
    if (refusal) return { setting: true, evidence: `Refused: ${refusal}` };
    await session.rollBack();
    if ((await bench.rows()) === BOTH) return { setting: false, evidence: 'Accepted, and a rollback undid an append.' };
    return { setting: UNSURE, evidence: 'Accepted, but a rollback did not undo an append.' };
  },
};

/** Each probe gets a database of its own. One that cannot be deployed and processed fails the test. */
export async function probe(site: Site, name: keyof Switches): Promise<Reading> {
  const bench = await openBench(site);
  return PROBES[name](bench).catch((error: unknown) => ({ setting: UNSURE, evidence: classify(error).message }));
}

export function tableOf(readings: Map<string, Reading>): string {
  const line = (name: string, setting: string, evidence: string) =>
    `${name.padEnd(32)}${setting.padEnd(16)}${clip(evidence.replace(/\s+/g, ' '), 300)}`;
  const lines = [...readings].map(([name, { setting, evidence }]) => line(name, String(setting), evidence));
  return [line('Switch', 'Setting', 'Evidence'), ...lines].join('\n');
}

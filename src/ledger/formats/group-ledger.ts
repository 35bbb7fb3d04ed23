// The stored form of a measure group's ledger.
import { z } from 'zod';
import type { GroupLedger } from '../../planning/ledger.ts';
import type { DocumentKind, Fields } from './documents.ts';

const [text, number, flag] = [z.string(), z.number(), z.boolean().optional()];
const range = { from: number, to: number };
const pair = z.tuple([text, text]);
const methods = ['rebuild', 'append', 'merge', 'adopt'] as const;

const contents = {
  rows: number,
  checksum: text.regex(/^-?\d+$/),
  totals: z.object({ rows: number, sums: z.record(text, pair) }).optional(),
  appends: number,
  appendedRows: number,
};
const stamped = { name: text, stamp: text.nullable() };

const changeSet = z.object({
  id: text,
  puts: z.array(
    z.object({
      tag: z.object({ ...range, name: text, keyId: text, layout: text, label: text, adopted: flag }),
      query: text,
      slice: text.optional(),
      contents: z.object(contents),
      method: z.enum(methods),
      reason: text,
      added: z.object({ query: text, rows: number }).optional(),
      process: z.enum(['Data', 'Indexes', 'Clear', 'DataThenIndexes']).optional(),
      settings: z.object({}).optional(),
    }),
  ),
  drops: z.array(z.object({ ...range, name: text, reason: text, into: text.optional() })),
  alone: z.boolean(),
  changed: flag,
  sent: flag,
  failure: text.optional(),
  untried: flag,
});

const schema = z.object({
  records: z.array(z.object({ ...range, ...contents, ...stamped, inherited: flag, superseded: flag })),
  changeSets: z.array(changeSet),
  planned: z
    .object({
      epoch: number,
      round: number,
      warnings: z.array(text),
      verdict: z.object({ again: flag, problem: text.optional(), warning: text.optional() }).optional(),
      coverage: z.enum(['counted', 'compared']).optional(),
    })
    .optional(),
  tally: z.object({ rowsLoaded: number, rebuilt: number, appended: number, merged: number, dropped: number }),
  signature: text.optional(),
  settings: text.optional(),
  asOf: number.optional(),
  auditCursor: number,
  audited: flag,
  bypassed: flag,
  unverified: z.array(
    z.object({
      ...range,
      name: text,
      method: z.enum([...methods, 'assume']),
      steady: flag,
      reload: z.enum(['asked', 'done']).optional(),
    }),
  ),
  difference: z
    .object({
      message: text,
      gaps: z.record(text, pair).optional(),
      retriedAfter: z.array(z.enum(['dimension', 'audit'])).optional(),
    })
    .optional(),
  unmanaged: z.object({ partitions: z.array(z.object(stamped)), totals: z.record(text, text) }).optional(),
  proof: z
    .object({
      totals: z.object({ at: number, measures: z.array(text) }).optional(),
      countedAt: number.optional(),
      comparedAt: number.optional(),
      unproven: text.optional(),
    })
    .optional(),
  restampedIn: number.optional(),
});

interface Format1 extends Fields {
  records: { stamp: string | null }[];
  units: { puts: { mark: { axis: string } }[]; failure?: string; untried?: boolean }[];
  /** The text of one number, without its measure's name. */
  difference?: string;
}

function upgradeFormat1(old: Fields): Fields {
  const { records, units, difference, ...rest } = old as Format1;
  return {
    ...rest,
    records: records.map((record) =>
      record.stamp === 'reloaded' || record.stamp === 'missing' ? { ...record, superseded: true } : record,
    ),
    changeSets: units.map(({ puts, failure, ...unit }) => ({
      ...unit,
      puts: puts.map(({ mark: { axis, ...tag }, ...put }) => ({ ...put, tag: { ...tag, keyId: axis } })),
      failure: unit.untried ? undefined : failure,
    })),
    difference: difference === undefined ? undefined : { message: 'The totals differed at the last check.' },
  };
}

export const GROUP_LEDGER: DocumentKind<Omit<GroupLedger, 'key' | 'revision'>> = {
  column: 'group_ledger.state',
  schema,
  upgrades: { 1: upgradeFormat1 },
};

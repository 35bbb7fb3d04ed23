// The stored form of a measure group's settings. The config file has checked their meaning, so this checks their shape.
import { z } from 'zod';
import type { GroupSettings } from '../../config/settings.ts';
import { GRAINS } from '../../planning/calendar.ts';
import type { DocumentKind } from './documents.ts';

const [text, number, names] = [z.string().optional(), z.number(), z.array(z.string())];
const grain = z.enum(GRAINS);
const span = z.object({ amount: number, unit: grain }).optional();

const partitions = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('single') }),
  z.object({ kind: z.literal('listed') }),
  z.object({ kind: z.literal('hash'), hash: z.string(), count: number }),
  z.object({
    kind: z.literal('rolling'),
    by: z.string(),
    grain: z.enum([...GRAINS, 'all']),
    recent: z.partialRecord(grain, number).optional(),
    retention: span,
    columnZone: text,
    key: z.enum(['yyyymmdd', 'yyyymm']).optional(),
  }),
]);

export const GROUP_SETTINGS: DocumentKind<GroupSettings> = {
  column: 'measure_group.settings',
  schema: z.object({
    timeZone: z.string(),
    partitions,
    table: text,
    query: text,
    staging: text,
    lookback: span,
    changeColumn: text,
    fingerprint: text,
    corrections: z.object({ sign: z.string(), negated: names, ignore: names }).optional(),
    template: text,
    prefix: text,
    slice: z.partialRecord(grain, z.string()).optional(),
    indexSeparatelyFrom: number.optional(),
    verify: z.boolean(),
    replaces: names,
    ignores: names,
    adopts: z.array(
      z.object({ name: z.string(), from: number.optional(), to: number.optional(), frozen: z.boolean().optional() }),
    ),
  }),
};

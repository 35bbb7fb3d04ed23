// The shape of the file. Each level is checked by itself, so a mistake in one hides none in another.
import { z } from 'zod';
import { badInput } from '../common/failure.ts';
import { GRAINS } from '../planning/calendar.ts';
import { cloudAddress } from './cloud.ts';
import { parseCron } from './cron.ts';
import { parseWall } from './dates.ts';
import { AUTHS } from './settings.ts';
import {
  byGrain,
  filteredQuery,
  flag,
  listEntries,
  listOf,
  mapping,
  scalar,
  span,
  text,
  whole,
  word,
  zone,
} from './values.ts';

const webhook = scalar('an http:// or https:// address without a login', (value) => {
  const address = URL.canParse(value) ? new URL(value) : undefined;
  return /^https?:$/.test(address?.protocol ?? '') && !address?.username && !address?.password ? value : undefined;
});

export const fileSchema = mapping({
  alerts: mapping({ webhook }).optional(),
  warehouse: text('a SQL Server connection string, postgres://... or duckdb:FILE'),
  databases: z.custom((value) => listEntries(value).length > 0, "Expected each database's name, with its settings."),
});

const url = scalar(
  'the http:// or https:// address of msmdpump.dll, or an asazure:// or powerbi:// address',
  (value) => {
    if (cloudAddress(value)) return value;
    if (!/^https?:\/\//i.test(value) || !URL.canParse(value)) return undefined;
    const { username, password } = new URL(value);
    if (username || password) throw badInput('Move the credentials to the keys user and password.');
    return value;
  },
);
const cron = scalar('a cron expression, or off', (value) =>
  /^(off|false|no)$/i.test(value) ? null : parseCron(value),
);

export const databaseSchema = mapping({
  server: mapping({
    url,
    auth: word(AUTHS).optional(),
    tenant: text("an Entra tenant's ID or domain name").optional(),
    user: text('a user name').optional(),
    password: z.string('Expected text.').optional(),
    spn: text('a service principal name, such as HTTP/olap.example.com').optional(),
    ca: text('the path of a PEM file').optional(),
  }),
  timeZone: zone.default('UTC'),
  schedule: cron.optional(),
  audit: cron.optional(),
  measureGroups: z.custom((value) => value !== undefined, 'Expected a list of measure groups.'),
});

const column = text('a column name');
const partition = text('a partition name');

const rolling = mapping({
  by: text('the date column to partition by'),
  grain: word([...GRAINS, 'all']),
  recent: byGrain(whole(1, 10_000)).optional(),
  retention: span.optional(),
  timeZone: zone.optional(),
  key: word(['yyyymmdd', 'yyyymm']).optional(),
});

const rollingGroup = mapping({
  cube: text("the cube's name or ID").default(''),
  name: text("the measure group's name or ID"),
  active: flag.optional(),
  table: text('a table, such as dbo.Orders').optional(),
  query: filteredQuery.optional(),
  staging: text('a table, such as stage.Orders').optional(),
  partitions: rolling.optional(),
  lookback: span.optional(),
  changeColumn: column.optional(),
  fingerprint: filteredQuery.optional(),
  corrections: mapping({ sign: column, negated: listOf(column), ignore: listOf(column) }).optional(),
  template: partition.optional(),
  prefix: text('the start of partition names').optional(),
  slice: byGrain(text('a member pattern, such as "[Date].[Month].&[{yyyyMM}]"')).optional(),
  indexSeparatelyFrom: whole(0, 1e12).optional(),
  verify: flag.default(true),
  replaces: listOf(partition),
  ignores: listOf(partition),
  adopts: listOf(
    mapping({
      name: partition,
      from: scalar('a date', (value) => parseWall(value)).optional(),
      to: scalar('a date', (value) => parseWall(value, true)).optional(),
      frozen: flag.optional(),
    }),
  ),
});

const listedGroup = mapping({
  ...rollingGroup.shape,
  partitions: word(['listed'], 'listed, or a mapping such as { by: SoldAt, grain: month }'),
});

/** Each bucket's query reads the whole table. */
const MOST_BUCKETS = 1000;

const hashGroup = mapping({
  ...rollingGroup.shape,
  partitions: mapping({ hash: text('the column to hash'), count: whole(2, MOST_BUCKETS) }),
});

export type DatabaseEntry = z.output<typeof databaseSchema>;
export type GroupEntry = z.output<typeof rollingGroup | typeof hashGroup | typeof listedGroup>;

/** Chosen up front, because a union could only say that no form fits. */
export function groupSchema(entry: unknown): z.ZodType<GroupEntry> {
  const partitions = readField(entry, 'partitions');
  if (typeof partitions === 'string') return listedGroup;
  const has = (key: string): boolean => readField(partitions, key) !== undefined;
  return has('hash') || (has('count') && !has('by')) ? hashGroup : rollingGroup;
}

export function readField(value: unknown, key: string): unknown {
  return listEntries(value).find(([name]) => name === key)?.[1];
}

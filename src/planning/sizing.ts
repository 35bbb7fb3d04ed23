// What is wrong with the sizes of a group's partitions. The figures are rules of thumb, not the server's limits.
import { sum } from '../common/collections.ts';
import { count, list } from '../common/text.ts';
import { MANY_PARTITIONS } from './guards.ts';
import type { RollingSettings } from './layout.ts';
import { END, type Range } from './ranges.ts';

/** Rows in one partition. Under `tinyRows` its overhead outweighs its use, and over `largeRows` a rebuild is slow. */
export const SIZES = { tinyRows: 100_000, idealRows: 20_000_000, largeRows: 250_000_000 };
/** This many tiny partitions cost too little to mention: a year of days, or a bucket for each core. */
const HARMLESS_TINY = { period: 400, bucket: 32 };
/** Times the usual size. Seasons and growth make periods uneven, but buckets should be level. */
const SKEW = { period: 10, bucket: 2 };

type Sized = Range & { name: string; rows: number };
type Scheme = { kind: 'single' | 'listed' } | { kind: 'hash'; count: number } | ({ kind: 'rolling' } & RollingSettings);

const FIXES: Record<Scheme['kind'], { split: string; join: string }> = {
  single: { split: 'Set partitions.', join: 'Remove the partitions that are not needed.' },
  listed: { split: 'List narrower ones.', join: 'List wider ones.' },
  hash: { split: 'Raise count.', join: 'Lower count.' },
  rolling: { split: 'Choose a finer grain.', join: 'Choose a coarser grain.' },
};

export function sizeWarnings(partitions: Sized[], scheme: Scheme): string[] {
  const settled = listSettled(partitions, scheme);
  const large = partitions.filter(({ rows }) => rows > SIZES.largeRows);
  const tiny = settled.filter(({ rows }) => rows < SIZES.tinyRows);
  const harmless = HARMLESS_TINY[scheme.kind === 'hash' ? 'bucket' : 'period'];
  const { split, join } = FIXES[scheme.kind];
  return [
    large.length > 0 && `Over ${count(SIZES.largeRows, 'row')} make a rebuild slow: ${listNames(large)}. ${split}`,
    tiny.length > Math.max(harmless, settled.length / 2) &&
      `${count(tiny.length, 'partition')} hold under ${count(SIZES.tinyRows, 'row')} each. ${join}`,
    scheme.kind === 'hash' && skewedBuckets(partitions, scheme.count),
    scheme.kind === 'rolling' && skewedPeriods(settled),
    tooMany(partitions.length, scheme),
  ].filter((warning) => warning !== false);
}

export function tooMany(partitions: number, { kind }: Scheme): string | false {
  return (
    partitions > MANY_PARTITIONS &&
    `${count(partitions, 'partition')} slow every command on the database. ${FIXES[kind].join}`
  );
}

/** Recent periods and the catch-all are small by design. */
function listSettled(partitions: Sized[], scheme: Scheme): Sized[] {
  if (scheme.kind !== 'rolling') return partitions;
  const recent = sum(Object.values(scheme.recent ?? {}), (periods) => periods);
  return partitions
    .filter(({ to }) => to < END)
    .sort((a, b) => b.from - a.from)
    .slice(recent);
}

function skewedBuckets(partitions: Sized[], buckets: number): string | false {
  const total = sum(partitions, ({ rows }) => rows);
  const heavy = partitions.filter(
    ({ rows }) => rows > SIZES.tinyRows && rows > (SKEW.bucket * (total - rows)) / (buckets - 1),
  );
  // More partitions than buckets were cut by earlier settings.
  return (
    heavy.length > 0 &&
    partitions.length <= buckets &&
    `The rows are skewed towards ${listNames(heavy)}. Hash a column with more distinct values and fewer nulls.`
  );
}

/** Only periods of about one length compare: an adopted year is no skew beside days. */
function skewedPeriods(settled: Sized[]): string | false {
  const length = median(settled.map(({ from, to }) => to - from));
  const alike = settled.filter(({ from, to }) => to - from <= 2 * length);
  const usual = median(alike.map(({ rows }) => rows));
  const heavy = alike.filter(({ rows }) => rows > SIZES.idealRows && rows > SKEW.period * usual);
  return (
    heavy.length > 0 &&
    `The rows are skewed towards ${listNames(heavy)}, where a usual period has ${count(usual, 'row')}. ` +
      'Look for a default date or a repeated load in the table.'
  );
}

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? 0;
const listNames = (partitions: Sized[]): string => list(partitions.map(({ name }) => `"${name}"`));

import { count } from '../../common/text.ts';
import type { Profile } from '../../warehouse/profile.ts';
import { type Advice, clamp, emptyTable, type Hints, rowsText } from './advice.ts';
import { fullestShare, hashHistogram, rankHashKeys } from './hash-keys.ts';

export interface MicroStrategyAdvice extends Advice {
  /** The counts that the cap, the floor and the cores allow. `least` exceeds `most` when none does. */
  range?: { least: number; most: number };
  /** What MicroStrategy would split on if left to choose, or null where it would not split. */
  automatic?: string | null;
  attribute?: string;
  count?: number;
}

const CAP = 2_000_000_000;
const FLOOR = 250_000;
const AUTOMATIC_FROM = 1_000_000;

/** An in-memory cube hashes its rows on one attribute, and works on each partition with one core. */
export function adviseMicroStrategy(profile: Profile, hints: Hints, cores: number): MicroStrategyAdvice {
  const { table, rows, columns } = profile;
  if (rows === 0) return emptyTable(table);
  const range = { least: Math.ceil(rows / CAP), most: clamp(Math.floor(rows / FLOOR), 1, cores) };
  const highest = columns.toSorted((a, b) => b.distinct - a.distinct)[0];
  const automatic = rows >= AUTOMATIC_FROM && highest ? highest.name : null;
  const notes = [
    automatic === null
      ? `Left automatic, the table is not split: that takes ${rowsText(AUTOMATIC_FROM)} and an attribute.`
      : `Left automatic, and if this is the cube's largest table, it is split on ${automatic}, which has the most values, however they are spread.`,
  ];
  const answer = { range, automatic, notes, keys: [] };
  if (range.least > range.most) {
    const summary = `No count is possible: ${rowsText(rows)} need at least ${range.least} partitions of ${rowsText(CAP)}, and the server has ${count(cores, 'core')}. Add cores, or load fewer rows.`;
    return { ...answer, verdict: 'impossible', summary };
  }
  if (range.most === 1) {
    const reason = cores === 1 ? 'the server has one core' : `a partition pays off from ${rowsText(FLOOR)}`;
    return { ...answer, verdict: 'one partition', summary: `Do not partition: ${reason}.`, count: 1 };
  }

  const aim = clamp(Math.round(cores / 2), Math.max(2, range.least), range.most);
  const keys = rankHashKeys(columns, aim, hints);
  const usable = keys.filter(({ score }) => score > 0).map((key) => columns.find(({ name }) => name === key.column)!);
  if (usable.length === 0) {
    const summary = `${table} has no usable key: no numeric, text or date column spreads its rows over ${aim} partitions.`;
    return { ...answer, verdict: 'no usable key', summary, keys };
  }
  // The cap is on the fullest partition, so a skewed key may need more of them.
  const counts = Array.from({ length: range.most - aim + 1 }, (_, i) => aim + i);
  for (const column of usable) {
    const partitions = counts.find((n) => fullestShare(column, n) * rows <= CAP);
    if (partitions === undefined) {
      notes.push(`On ${column.name}, the fullest partition would pass ${rowsText(CAP)} at every count.`);
      continue;
    }
    notes.push(
      `The count can be ${range.least} to ${range.most}: at most ${rowsText(CAP)} and at least ${rowsText(FLOOR)} in each, and no more than the cores. Near half of the ${cores} cores is best.`,
      'Sum, min, max, count, product, variance and standard deviation stay cheap, as they combine across partitions.',
      `A distinct count stays cheap only on ${column.name}.`,
    );
    const summary = `Set the partition attribute to ${column.name} and the number of partitions to ${partitions}, of about ${rowsText(rows / partitions)} each.`;
    const histogram = hashHistogram(column, partitions, rows);
    return { ...answer, verdict: 'partition', summary, keys, histogram, attribute: column.name, count: partitions };
  }
  const summary = `No count up to ${range.most} keeps every partition within ${rowsText(CAP)}. Add cores, or a key with a more even spread.`;
  return { ...answer, verdict: 'impossible', summary, keys };
}

import { count } from '../../common/text.ts';

/** What the data cannot tell. Columns are spelt as the table spells them. */
export interface Hints {
  joins: string[];
  filtered: string[];
}

export interface RankedKey {
  column: string;
  /** Higher is better, and 0 is unusable. */
  score: number;
  reasons: string[];
}

export interface Bar {
  label: string;
  rows: number;
}

/** What both rule sets answer. */
export interface Advice {
  verdict: 'partition' | 'one partition' | 'empty' | 'no usable key' | 'impossible';
  summary: string;
  notes: string[];
  /** Best first. */
  keys: RankedKey[];
  histogram?: { title: string; bars: Bar[] };
}

export function emptyTable(table: string): Advice {
  const summary = `${table} is empty, so there is nothing to measure. Ask again once it has rows.`;
  return { verdict: 'empty', summary, notes: [], keys: [] };
}

export const percent = (share: number): string => `${Number((share * 100).toFixed(1))}%`;

export const rowsText = (rows: number): string => count(Math.round(rows), 'row');

export const clamp = (n: number, least: number, most: number): number => Math.min(Math.max(n, least), most);

/** Coarse, so that the noise of a sample does not decide between equally good keys. */
export const roundScore = (score: number): number => Math.round(score * 20) * 5;

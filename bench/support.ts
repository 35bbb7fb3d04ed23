import { appendFileSync, mkdirSync } from 'node:fs';
import { WAREHOUSES } from '../test/support/warehouses.ts';

export const POSTGRES = WAREHOUSES.find(({ name }) => name === 'PostgreSQL')!;
const FOLDER = '.cubekeeper/bench';

export function random(seed: number): () => number {
  let state = seed;
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

export interface Figure {
  work: string;
  measured: string | number;
  target?: string;
  holds?: boolean;
}

export function record(figure: Figure): void {
  const { work, measured, target, holds } = figure;
  console.log(
    `${holds === false ? 'MISSED' : holds ? 'holds ' : '      '} ${work}: ${measured}${target ? ` (target: ${target})` : ''}`,
  );
  mkdirSync(FOLDER, { recursive: true });
  appendFileSync(`${FOLDER}/figures.jsonl`, `${JSON.stringify(figure)}\n`);
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[(values.length - 1) >> 1]!;

/** Each side gives its own time. They take turns, so that a slow spell of the machine meets both. */
export async function sideBySide(
  rounds: number,
  a: () => Promise<number>,
  b: () => Promise<number>,
): Promise<[number, number]> {
  const [first, second]: number[][] = [[], []];
  for (let round = 0; round < rounds; round++) {
    first!.push(await a());
    second!.push(await b());
  }
  return [median(first!), median(second!)];
}

export function recordRatio(work: string, [ours, other]: [number, number], most: number): void {
  const measured = `${(ours / other).toFixed(2)}x (${Math.round(ours)} ms against ${Math.round(other)} ms)`;
  record({ work, measured, target: `at most ${most}x`, holds: ours / other <= most });
}

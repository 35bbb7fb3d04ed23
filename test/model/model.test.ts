// Passes against random ETL, other tools, restores and faults. oracle.ts has what must hold, and story.ts the steps.
// CUBEKEEPER_MODEL_SEEDS=1-500 runs more seeds, and CUBEKEEPER_MODEL_SEEDS=42 repeats one.
import { inject, test } from 'vitest';
import { playSeed } from './story.ts';

const TABULAR = inject('kind') === 'tabular';

function parseSeeds(text: string): number[] {
  return text.split(',').flatMap((part) => {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(part.trim()) ?? [];
    if (!first) throw new Error(`CUBEKEEPER_MODEL_SEEDS has "${part}". Expected seeds such as 42 or 1-500.`);
    return Array.from({ length: Number(last) - Number(first) + 1 }, (_, i) => Number(first) + i);
  });
}

test.for(parseSeeds(process.env.CUBEKEEPER_MODEL_SEEDS ?? inject('seeds')))(
  'seed %i keeps every promise',
  async (seed) => {
    const steps: string[] = [];
    await playSeed(seed, TABULAR, (line) => steps.push(line)).catch((cause: unknown) => {
      const server = TABULAR ? 'Tabular' : 'Multidimensional';
      throw new Error(`Seed ${seed} on ${server}: ${String(cause)}\n${steps.join('\n')}`, { cause });
    });
  },
);

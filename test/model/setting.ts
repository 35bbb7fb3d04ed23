// What a seed decides before the first step: the measure groups, their config, and how the server behaves.
import type { ModelSpec } from '../../src/sandbox/model-builder.ts';
import { type Switches, SWITCHES } from '../../src/sandbox/switches.ts';
import type { Random } from '../chaos/random.ts';
import { SPELLING_COLUMNS } from './spelling.ts';

export const LOOKBACK_DAYS = 2;

const LAYOUTS = [
  { by: 'sold_at', grain: 'day' },
  { by: 'sold_at', grain: 'day', recent: { hour: 2 } },
  { by: 'sold_at', grain: 'month', recent: { day: 3 } },
];
const KINDS = [
  { name: 'Staged', staged: true },
  { name: 'Compared' },
  { name: 'Lookback', lookback: true },
  { name: 'StagedHash', staged: true, hashed: true },
  { name: 'ComparedHash', hashed: true },
];

export interface GroupSetting {
  name: string;
  table: string;
  staging?: string;
  lookback?: string;
  partitions: object;
  /** It has a measure that counts rows. */
  counted: boolean;
  /** Without the check of the totals, only the ledger keeps the group right. */
  verify: boolean;
}

export interface Setting {
  groups: GroupSetting[];
  switches: Partial<Switches>;
  sealRows: number;
  auditRows: number;
}

/** Any five seeds in a row cover every kind of group. */
export function drawSetting(seed: number, random: Random): Setting {
  const kinds = new Set([KINDS[seed % KINDS.length]!, random.pick([KINDS[0]!, ...KINDS])]);
  return {
    groups: [...kinds].map(({ name, staged, lookback, hashed }) => ({
      name,
      table: `dw.${name.toLowerCase()}`,
      staging: staged ? `stage.${name.toLowerCase()}` : undefined,
      lookback: lookback ? `${LOOKBACK_DAYS} days` : undefined,
      partitions: hashed ? { hash: 'customer', count: random.between(2, 4) } : random.pick(LAYOUTS),
      counted: random.chance(0.5),
      verify: random.chance(0.8),
    })),
    switches: Object.fromEntries(SWITCHES.filter(() => random.chance(0.15)).map((name) => [name, true])),
    sealRows: random.pick([4, 1000, 1000]),
    auditRows: random.pick([30, 1000, 1000]),
  };
}

export function modelSpec({ groups }: Setting): ModelSpec {
  const measureGroups = groups.map(({ name, table, counted }) => ({
    name,
    table,
    dimensions: { Product: 'product_key' },
    measures: [
      ...(counted ? [{ name: `${name} rows`, aggregate: 'Rows' as const }] : []),
      ...['amount', ...SPELLING_COLUMNS].map((column) => ({
        name: `${name} ${column}`,
        aggregate: 'Sum' as const,
        column,
      })),
    ],
  }));
  return {
    database: 'Shop',
    dimensions: [{ name: 'Product', table: 'dw.products', key: 'product_key' }],
    cubes: [{ name: 'Sales', measureGroups }],
  };
}

export const configEntries = ({ groups }: Setting, tabular: boolean) =>
  groups.map((group) => ({
    ...group,
    counted: undefined,
    cube: tabular ? undefined : 'Sales',
    replaces: [group.name],
  }));

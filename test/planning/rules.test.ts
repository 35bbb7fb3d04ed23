import { describe, expect, it } from 'vitest';
import { auditStep } from '../../src/planning/audit.ts';
import { Calendar, type Grain } from '../../src/planning/calendar.ts';
import { combine } from '../../src/planning/fingerprint.ts';
import { countAfter, ensureUsualExpiry, ensureWithinLimit } from '../../src/planning/guards.ts';
import type { Span } from '../../src/planning/layout.ts';
import { partitionNamer } from '../../src/planning/names.ts';
import { establishOwnership, type ManagedPartition, type Takeover } from '../../src/planning/ownership.ts';
import type { LoadRecord, ObservedPartition } from '../../src/planning/plan.ts';
import { DAY, END } from '../../src/planning/ranges.ts';
import { buildSlice, type SlicePatterns } from '../../src/planning/slices.ts';
import { at, World } from './world.ts';

const NOW = at('2026-03-10T12:30');

describe('names', () => {
  const slot = { from: 0, to: 1, label: '2026-03-10 12h15' };

  it('are legal whatever the group is called', () => {
    expect(partitionNamer('R&D: [EU].x', [])(slot)).toBe('R_D_ _EU__x 2026-03-10 12h15');
    expect(partitionNamer('x'.repeat(200), [])(slot).length).toBeLessThanOrEqual(96);
  });

  it('are never cut in the middle of a character', () => {
    expect(partitionNamer(`${'x'.repeat(69)}😀`, [])(slot)).not.toMatch(/\p{Surrogate}/u);
  });

  it('avoid existing names and IDs, in any case, and each other', () => {
    const nameFor = partitionNamer('A', [{ id: 'a 2026-03-10 12H15', name: 'A 2026-03-10 12h15 v2' }]);
    expect([nameFor(slot), nameFor(slot)]).toEqual(['A 2026-03-10 12h15 v3', 'A 2026-03-10 12h15 v4']);
  });
});

describe('slices', () => {
  const [day, month] = ['[D].&[{yyyyMMdd}]', '[M].&[{yyyy}]&[{M}]'];
  const sliceAt = (grain: Grain, patterns: SlicePatterns) =>
    buildSlice(new Calendar('UTC').periodAt(grain, NOW), patterns);

  it.each<[Grain, SlicePatterns, string | undefined]>([
    ['month', { day, month }, '[M].&[2026]&[3]'],
    ['hour', { day, month }, '[D].&[20260310]'],
    ['quarter', { day, month }, '{[M].&[2026]&[1], [M].&[2026]&[2], [M].&[2026]&[3]}'],
    ['week', { day: '{dd}', month }, '{09, 10, 11, 12, 13, 14, 15}'],
    ['month', {}, undefined],
  ])('of a %s with %j', (grain, patterns, slice) => {
    expect(sliceAt(grain, patterns)).toBe(slice);
  });

  it('are refused where no member fits', () => {
    expect(() => sliceAt('week', { month })).toThrow('no slice pattern fits a week');
  });

  it("follow the database's calendar, not the column's", () => {
    const period = new Calendar('Pacific/Auckland', 'UTC').periodAt('day', at('2026-01-31T12:30'));
    expect(buildSlice(period, { day })).toBe('[D].&[20260201]');
  });

  it('cover the whole period of a partition that merges will grow', () => {
    const world = new World({ grain: 'month', recent: { day: 2 } });
    world.slices = { day: '{d}' };
    world.insert(at('2026-02-01'));
    expect(world.plan(at('2026-02-05'))[0].puts[0].slice).toMatch(/^\{1, 2, .*, 28\}$/);
  });
});

describe('guards', () => {
  function expiry(retention: Span, asOf: number, settingsChanged: boolean): () => void {
    const world = new World({ grain: 'day', retention: { amount: 30, unit: 'day' } });
    world.insert(...Array.from({ length: 31 }, (_, i) => NOW - i * DAY));
    world.pass(NOW);
    world.settings.retention = retention;
    return () => ensureUsualExpiry(world.server.observe() as ManagedPartition[], world.layout(asOf), settingsChanged);
  }

  it('let time expire partitions, after a short outage too', () => {
    expect(expiry({ amount: 30, unit: 'day' }, NOW + 7 * DAY, false)).not.toThrow();
  });

  it('refuse a wrong clock or a mistyped retention, and say how to confirm', () => {
    expect(expiry({ amount: 30, unit: 'day' }, NOW + 365 * DAY, false)).toThrow(/31 partitions.*--confirm-drop/);
    expect(expiry({ amount: 27, unit: 'day' }, NOW, true)).toThrow('3 partitions');
  });

  it('count the partitions that a plan leaves', () => {
    const world = new World({ grain: 'month', recent: { day: 5 } });
    world.insert(at('2026-01-01'), NOW - DAY, NOW);
    world.pass(NOW);
    expect(countAfter(world.server.observe(), world.plan(NOW + 60 * DAY))).toBe(2);
  });

  it("refuse more partitions than the edition's limit or our own", () => {
    expect(() => ensureWithinLimit(3, 3)).not.toThrow();
    expect(() => ensureWithinLimit(4, 3)).toThrow('grain: all');
    expect(() => ensureWithinLimit(Infinity, 3)).toThrow('keeps adding partitions');
    expect(() => ensureWithinLimit(10_001, undefined)).toThrow('10,001 partitions');
  });
});

describe('ownership', () => {
  const layout = new World({ grain: 'day' }).layout(NOW);
  const tag = { name: 'Ours', from: 0, to: DAY, keyId: layout.keyId, layout: layout.id, label: 'x' };
  const seen = (name: string, more: Partial<ObservedPartition> = {}): ObservedPartition => ({
    id: name,
    name,
    processed: true,
    stamp: '',
    structure: '',
    ...more,
  });
  const sort = (partitions: ObservedPartition[], takeover: Partial<Takeover> = {}) =>
    establishOwnership(partitions, layout, { adopts: [], replaces: [], ignores: [], ...takeover });

  it.each([
    ['a table-bound partition', {}],
    ['a copy of one of ours', { tag }],
    ['a union that ends like a template', { query: 'SELECT 1 UNION SELECT 2 WHERE 1 = 0' }],
  ])('refuses %s, by name', (_, more) => {
    expect(() => sort([seen('Other', more)])).toThrow('partition "Other" was not made by cubekeeper');
  });

  it('sorts the rest by the config, and leaves an empty template be', () => {
    const partitions = [seen('Ours', { tag }), seen('A', { id: 'a1' }), seen('R'), seen('I')];
    const template = seen('T', { query: 'SELECT * FROM t WHERE 1=0' });
    const takeover = { adopts: [{ name: 'a1', from: 1, to: 2 }], replaces: ['r', 'Ours', 'Gone'], ignores: ['I'] };
    expect(sort([...partitions, template], takeover)).toMatchObject({
      managed: [{ name: 'Ours' }, { adopting: true, tag: { name: 'A', from: 1, to: 2, adopted: true } }],
      replaced: [{ name: 'R' }],
      ignored: [{ name: 'I' }, { name: 'T' }],
    });
  });

  it('replaces our partitions that were cut along another column', () => {
    expect(sort([seen('Ours', { tag: { ...tag, keyId: 'ShippedAt' } })]).replaced).toHaveLength(1);
  });

  it('refuses to adopt ranges that overlap', () => {
    const adopts = ['A', 'B'].map((name, from) => ({ name, from, to: 5 }));
    expect(() => sort([seen('A'), seen('B')], { adopts })).toThrow('"A", "B" overlap');
  });
});

describe('an audit', () => {
  const record = (from: number, more: Partial<LoadRecord> = {}): LoadRecord => ({
    name: '',
    from,
    to: from + 5,
    rows: 100,
    checksum: '0',
    appends: 0,
    appendedRows: 0,
    stamp: '',
    ...more,
  });

  it('covers everything in steps, the gaps too', () => {
    const records = [30, 10, 0, 20, 40].map((from) => record(from));
    expect([-END, 15, 35].map((cursor) => auditStep(records, cursor, 200))).toEqual([
      { stale: [{ from: -END, to: 15 }], next: 15 },
      { stale: [{ from: 15, to: 35 }], next: 35 },
      { stale: [{ from: 35, to: END }], next: END },
    ]);
    expect(auditStep([], -END, 200).next).toBe(END);
  });

  it('rebuilds a partition that many appends made, but not one with a few late rows', () => {
    const records = [record(0, { appends: 50, appendedRows: 60 }), record(10, { appends: 50, appendedRows: 5 })];
    expect(auditStep(records, -END, 1000).stale.slice(1)).toEqual([
      { from: 0, to: 5, reason: 'fragmented by appends' },
    ]);
  });
});

it('adds fingerprints beyond the range of a number', () => {
  const big = { rows: 3_000_000_000, checksum: '9007199254740993' };
  expect(combine([big, big])).toEqual({ rows: 6_000_000_000, checksum: '18014398509481986' });
});

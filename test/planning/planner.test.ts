import { describe, expect, it, vi } from 'vitest';
import { type RollingSettings, singleLayout } from '../../src/planning/layout.ts';
import { type ChangeSet, nextChunk } from '../../src/planning/plan.ts';
import { DAY, END, EVERYTHING, point, UNDATED } from '../../src/planning/ranges.ts';
import { at, World } from './world.ts';

const CLASSIC: RollingSettings = { grain: 'day', recent: { hour: 2 } };
const NOW = at('2026-03-10T12:30');

/** One line for each unit. */
function told(changeSets: ChangeSet[]): string[] {
  return changeSets.map(({ puts, drops }) =>
    [
      ...puts.map((put) => `${put.method} ${put.tag.name}`),
      ...drops.map((drop) => `${drop.into ? 'from' : 'drop'} ${drop.name}`),
    ]
      .join(', ')
      .replaceAll('Orders ', ''),
  );
}
const reasons = (changeSets: ChangeSet[]): string[] =>
  changeSets.flatMap((changeSet) => changeSet.puts.map((put) => put.reason));
const days = (first: string, count: number): number[] => Array.from({ length: count }, (_, i) => at(first) + i * DAY);

function loaded(settings: RollingSettings, ticks: number[], asOf = NOW): World {
  const world = new World(settings);
  world.insert(...ticks);
  world.pass(asOf);
  return world;
}

function passWithRow(world: World, time: string): string[] {
  world.stage(at(time));
  return told(world.pass(at(time)));
}

describe('the classic layout', () => {
  it('keeps the two newest hours apart, and merges the one before into its own day', () => {
    const world = new World(CLASSIC);
    const times = ['09T21:10', '09T21:40', '09T22:10', '09T23:10', '10T00:10', '10T01:10', '10T02:10', '10T03:10'];
    expect(times.map((time) => passWithRow(world, `2026-03-${time}`))).toEqual([
      ['rebuild 2026-03-09 21h'],
      ['append 2026-03-09 21h'],
      ['rebuild 2026-03-09 22h'],
      ['rebuild 2026-03-09 23h', 'rebuild 2026-03-09, drop 2026-03-09 21h'],
      ['rebuild 2026-03-10 00h', 'merge 2026-03-09, from 2026-03-09 22h'],
      ['rebuild 2026-03-10 01h', 'merge 2026-03-09, from 2026-03-09 23h'],
      ['rebuild 2026-03-10 02h', 'rebuild 2026-03-10, drop 2026-03-10 00h'],
      ['rebuild 2026-03-10 03h', 'merge 2026-03-10, from 2026-03-10 01h'],
    ]);
    expect(world.contents()).toEqual({
      'Orders 2026-03-09': 4,
      'Orders 2026-03-10': 2,
      'Orders 2026-03-10 02h': 1,
      'Orders 2026-03-10 03h': 1,
    });
    expect(world.records.get('Orders 2026-03-10')).toMatchObject({
      from: at('2026-03-10'),
      to: at('2026-03-10T02:00'),
    });
  });

  it('counts the rows on either side of midnight once, and appends a late one to its own day', () => {
    const world = loaded(CLASSIC, [at('2026-03-02') - 1000, at('2026-03-02') - 3, at('2026-03-02')]);
    world.stage(at('2026-03-01T08:00'));
    expect(told(world.pass(NOW))).toEqual(['append 2026-03-01']);
    expect(world.contents()).toEqual({ 'Orders 2026-03-01': 3, 'Orders 2026-03-02': 1 });
  });

  it('rebuilds rather than merge a partition in doubt, or one built otherwise', () => {
    for (const spoil of [{ stamp: 'other' }, { structure: 'Holap' }, { processed: false }]) {
      const world = loaded(CLASSIC, [at('2026-03-10T01:00'), NOW]);
      Object.assign(world.server.partitions.get('Orders 2026-03-10 12h')!, spoil);
      expect(told(world.plan(NOW + DAY))).toEqual(['rebuild 2026-03-10, drop 2026-03-10 12h']);
    }
  });

  it('never undoes a merge for an earlier as-of', () => {
    const world = loaded(CLASSIC, [at('2026-03-08T10:10'), at('2026-03-08T11:10')]);
    world.stale = [EVERYTHING];
    expect(world.plan(at('2026-03-08T11:20'))).toEqual([]);
  });
});

describe('rolling', () => {
  it('swaps the days of a month for the month in one unit', () => {
    const world = loaded({ grain: 'month', recent: { day: 31 } }, days('2026-01-01', 31), at('2026-01-31'));
    const [changeSet, ...others] = world.pass(NOW);
    expect([changeSet.drops.length, others]).toEqual([31, []]);
    expect(world.contents()).toEqual({ 'Orders 2026-01': 31 });
  });

  it('swaps old partitions for new in one unit when the grain changes, either way', () => {
    const world = loaded({ grain: 'month' }, [at('2025-07-05'), at('2025-08-05')]);
    world.settings = { grain: 'quarter' };
    expect(told(world.pass(NOW))).toEqual(['rebuild 2025-07 Q3, drop 2025-07, drop 2025-08']);
    world.settings = { grain: 'month' };
    expect(told(world.pass(NOW))).toEqual(['rebuild 2025-07, rebuild 2025-08, drop 2025-07 Q3']);
  });

  it('holds null and future rows in a catch-all, which moves only for rows behind its bound', () => {
    const world = loaded({ grain: 'day' }, [UNDATED, at('2026-03-20')]);
    expect(world.contents()).toEqual({ 'Orders later': 2 });
    expect(world.pass(at('2026-03-15'))).toEqual([]);
    expect(told(world.pass(at('2026-03-21')))).toEqual(['rebuild 2026-03-20, rebuild later']);
    expect(world.pass(NOW)).toEqual([]);
  });

  it('drops nothing until retention is set, and then whole periods', () => {
    const world = loaded({ grain: 'month' }, [at('2025-12-31'), at('2026-01-01')]);
    expect(world.plan(NOW + 9999 * DAY)).toEqual([]);
    world.settings.retention = { amount: 2, unit: 'month' };
    expect(told(world.pass(NOW))).toEqual(['drop 2025-12']);
  });

  it('keeps one empty partition when there are no rows, until some come', () => {
    const world = loaded(CLASSIC, []);
    expect([world.contents(), world.pass(NOW + DAY)]).toEqual([{ 'Orders later': 0 }, []]);
    expect(passWithRow(world, '2026-03-12T08:00')).toEqual(['rebuild 2026-03-12 08h, drop later']);
  });

  it('has one partition without a column', () => {
    const world = new World(CLASSIC);
    world.insert(0, NOW);
    expect(told(world.plan(NOW, singleLayout()))).toEqual(['rebuild all']);
  });

  it('adds no fourth partition for late rows under an earlier as-of', () => {
    const world = loaded({ grain: 'all', recent: { month: 1 } }, [NOW, UNDATED]);
    world.stage(at('2025-12-05'), at('2026-01-05'), at('2026-02-05'));
    world.pass(at('2026-01-10'));
    expect(world.contents()).toEqual({ 'Orders 0000 settled': 3, 'Orders 2026-03': 1, 'Orders later': 1 });
  });
});

describe('healing', () => {
  it('rebuilds both periods of a moved row in one unit, and nothing else', () => {
    const world = loaded(
      { grain: 'month' },
      ['01-05', '01-06', '02-05', '03-05'].map((day) => at(`2026-${day}`)),
    );
    world.table[0].tick = at('2026-03-01');
    world.stale = [EVERYTHING];
    expect(told(world.plan(NOW))).toEqual(['rebuild 2026-03, rebuild 2026-01']);
  });

  it.each([
    ['unprocessed', { processed: false }],
    ['processed by someone else', { stamp: 'other' }],
    ['its query changed', { query: '0 1' }],
    ['its slice changed', { slice: '[Date].&[1]' }],
  ])('rebuilds, and does not append to, a partition found %s', (reason, spoil) => {
    const world = loaded({ grain: 'month' }, [NOW]);
    Object.assign(world.server.observe()[0], spoil);
    world.stage(NOW);
    expect(world.plan(NOW)).toMatchObject([{ puts: [{ method: 'rebuild', reason, added: undefined }] }]);
  });

  it('makes again a partition that somebody deleted', () => {
    const world = loaded({ grain: 'day' }, days('2026-03-01', 2));
    world.server.partitions.delete('Orders 2026-03-01');
    expect(told(world.plan(NOW))).toEqual(['rebuild 2026-03-01']);
  });

  it('loads in chunks, newest first, and retries a failed unit by itself', () => {
    const world = new World({ grain: 'day' });
    world.insert(...days('2026-01-01', 60));
    const sizes: number[] = [];
    world.pass(NOW, {
      fails: (changeSet) => changeSet.puts[0].tag.label === '2026-01-05',
      afterCommit: () => sizes.push(world.server.partitions.size),
    });
    expect(sizes).toEqual([25, 50, 59]);
    world.stage(NOW);
    const changeSets = world.plan(NOW);
    expect([told(nextChunk([changeSets])), told(nextChunk([changeSets.slice(1)]))]).toEqual([
      ['rebuild 2026-03-10'],
      ['rebuild 2026-01-05'],
    ]);
  });
});

describe('taking over', () => {
  const year = { name: 'Until 2026', from: -END, to: at('2026-01-01') };

  function deployed(...ticks: number[]): World {
    const world = new World({ grain: 'month' });
    world.insert(at('2025-05-05'), ...ticks);
    world.takeover.adopts = [year];
    world.server.deploy(year.name, year, world.table);
    return world;
  }

  it('adopts without a reload, and loads the rows beyond in the same unit', () => {
    expect(told(deployed(NOW).plan(NOW))).toEqual(['rebuild 2026-03, adopt Until 2026']);
  });

  it('reloads an open-ended partition whose own query may have taken in placeholder dates', () => {
    expect(reasons(deployed(UNDATED).plan(NOW))).toContain('adopted, with undated rows');
  });

  it('does not trust an adopted partition that a restore has brought back', () => {
    const world = deployed();
    const backup = [...world.table];
    world.pass(NOW);
    world.stage(at('2025-06-06'));
    world.pass(NOW);
    world.server.deploy(year.name, year, backup);
    expect(reasons(world.pass(NOW))).toEqual(['deployed again']);
    expect(world.contents()).toEqual({ 'Until 2026': 2 });
  });

  it.each([
    [true, ['rebuild 2026-02, rebuild 2026-01, drop Whole']],
    [false, ['rebuild 2026-02, drop Whole', 'rebuild 2026-01, drop Whole']],
  ])('replaces a whole-table partition at once only if it holds rows: %s', (processed, plan) => {
    const world = loaded({ grain: 'month' }, days('2026-01-31', 2));
    world.takeover.replaces = ['whole'];
    world.server.partitions.clear();
    world.server.deploy('Whole', EVERYTHING, processed ? world.table : undefined);
    expect(told(world.plan(NOW))).toEqual(plan);
  });
});

it('does calendar work for 5,000 partitions in proportion to 500', { timeout: 60_000 }, () => {
  const [few, many] = [500, 5000].map((count) => {
    const world = new World({ grain: 'day' });
    const lookUps = vi.spyOn(world.calendar, 'periodAt');
    const ticks = days('2010-01-01', count);
    world.insert(...ticks);
    expect(world.pass(NOW)).toHaveLength(count);
    world.stale = ticks.map(point);
    expect(world.plan(NOW)).toEqual([]);
    return lookUps.mock.calls.length;
  });
  expect(many).toBeLessThan(few * 10.5);
});

// A table, a server and a ledger in memory, and the pass that drives the planner over them.
import { groupBy } from '../../src/common/collections.ts';
import { Calendar } from '../../src/planning/calendar.ts';
import { diffPartitions } from '../../src/planning/diff.ts';
import { combine, type PeriodFingerprint } from '../../src/planning/fingerprint.ts';
import { type Layout, rollingLayout, type RollingSettings } from '../../src/planning/layout.ts';
import { establishOwnership, type Takeover } from '../../src/planning/ownership.ts';
import {
  type ChangeSet,
  type LoadRecord,
  nextChunk,
  type StaleRange,
  withoutShortcuts,
} from '../../src/planning/plan.ts';
import { planChangeSets } from '../../src/planning/planner.ts';
import { contains, DAY, floorTo, point, QUARTER_HOUR, type Range, UNDATED } from '../../src/planning/ranges.ts';
import { buildSlice, type SlicePatterns } from '../../src/planning/slices.ts';
import { queryFor, type Row, Server } from './server.ts';

/** `2026-03-01` or `2026-03-01T10:30`, as a tick or as an instant in UTC. */
export const at = (text: string): number => Date.parse(text.includes('T') ? `${text}Z` : text);

export interface PassOptions {
  shortcuts?: boolean;
  /** The units that the server refuses. */
  fails?: (changeSet: ChangeSet) => boolean;
  afterCommit?: () => void;
}

export class World {
  table: Row[] = [];
  /** In the table since this pass's seal. */
  sealedRows: Row[] = [];
  server = new Server();
  records = new Map<string, LoadRecord>();
  stale: StaleRange[] = [];
  takeover: Takeover = { adopts: [], replaces: [], ignores: [] };
  slices: SlicePatterns = {};
  atomic = false;
  private lastId = 0;

  constructor(
    public settings: RollingSettings,
    readonly calendar = new Calendar('UTC'),
  ) {}

  /** Rows that reach the table unannounced. */
  insert(...ticks: number[]): Row[] {
    const rows = ticks.map((tick) => ({ id: ++this.lastId, tick }));
    this.table.push(...rows);
    return rows;
  }

  stage(...ticks: number[]): void {
    this.sealedRows.push(...this.insert(...ticks));
  }

  layout(asOf: number): Layout {
    return rollingLayout('SoldAt', this.settings, this.calendar, asOf);
  }

  plan(asOf: number, layout = this.layout(asOf)): ChangeSet[] {
    const input = {
      ...establishOwnership(this.server.observe(), layout, this.takeover),
      layout,
      records: [...this.records.values()],
      stale: this.stale,
      sealedRows: cellsOf(this.sealedRows, () => true),
      queryFor,
      sliceFor: (slot) => buildSlice(slot.period, this.slices),
    };
    const diff = diffPartitions(input);
    const bounds = input.managed.flatMap(({ tag }) => [tag.from, tag.to]).filter((tick) => tick % DAY !== 0);
    const cutDays = new Set(bounds.map((tick) => floorTo(tick, DAY)));
    const periods = cellsOf(
      this.table.filter((row) => diff.survey.touches(point(row.tick))),
      (day) => cutDays.has(day) || !contains(diff.slotAt(day), { from: day, to: day + DAY }),
    );
    const surveyed = { ...input, periods, prefix: 'Orders', sealedQueryFor: queryFor, canMerge: true };
    return planChangeSets({ ...surveyed, atomic: this.atomic }, diff);
  }

  /** Plans, and commits chunk by chunk. Gives the plan. */
  pass(asOf: number, { shortcuts = true, fails, afterCommit }: PassOptions = {}): ChangeSet[] {
    const planned = this.plan(asOf);
    const failed = planned.filter((changeSet) => fails?.(changeSet));
    let queue = planned.filter((changeSet) => !failed.includes(changeSet));
    while (queue.length > 0) {
      const chunk = nextChunk([queue]);
      this.commit(shortcuts ? chunk : chunk.map((changeSet) => withoutShortcuts(changeSet, 'in doubt')));
      afterCommit?.();
      queue = queue.filter((changeSet) => !chunk.includes(changeSet));
    }
    this.sealedRows = [];
    this.stale = failed.flatMap(rangesOf).map(({ from, to }) => ({ from, to, reason: 'it failed', failed: true }));
    return planned;
  }

  /** Each partition's name and number of rows, in the order of their names. */
  contents(): Record<string, number> {
    const sorted = [...this.server.partitions.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
    return Object.fromEntries(sorted.map((each) => [each.name, each.rows.length]));
  }

  private commit(changeSets: ChangeSet[]): void {
    this.server.commit(changeSets, this.table, this.sealedRows);
    for (const { name } of changeSets.flatMap((changeSet) => changeSet.drops)) this.records.delete(name);
    for (const { tag, contents } of changeSets.flatMap((changeSet) => changeSet.puts)) {
      const { name, from, to } = tag;
      this.records.set(name, { ...contents, name, from, to, stamp: this.server.partitions.get(name)!.stamp });
    }
  }
}

const rangesOf = (changeSet: ChangeSet): Range[] => [...changeSet.puts.map((put) => put.tag), ...changeSet.drops];

export const fingerprintOf = (rows: Row[]) => combine(rows.map(({ id }) => ({ rows: 1, checksum: String(id ** 3) })));

/** By day, or by quarter-hour where a boundary cuts the day. */
function cellsOf(rows: Row[], isCut: (day: number) => boolean): PeriodFingerprint[] {
  const cellOf = ({ tick }: Row): number =>
    tick === UNDATED ? tick : floorTo(tick, isCut(floorTo(tick, DAY)) ? QUARTER_HOUR : DAY);
  const sorted = rows.toSorted((a, b) => a.tick - b.tick);
  return [...groupBy(sorted, cellOf)].map(([tick, inCell]) => ({ tick, ...fingerprintOf(inCell) }));
}

import assert from 'node:assert/strict';
import type { ObservedPartition, Unit } from '../../src/planning/plan.ts';
import type { Range } from '../../src/planning/ranges.ts';

export interface Row {
  id: number;
  tick: number;
}

export type Partition = ObservedPartition & { rows: Row[] };

export const queryFor = ({ from, to }: Range): string => `${from} ${to}`;

export function select(rows: Row[], query = ''): Row[] {
  const [from, to] = query.split(' ').map(Number);
  return rows.filter(({ tick }) => from <= tick && tick < to);
}

/** One measure group. Like the real server it never looks for overlaps: an append or a merge only adds rows. */
export class Server {
  partitions = new Map<string, Partition>();
  /** The most partitions that it held at any moment, counted inside transactions too. */
  peak = 0;
  private clock = 0;

  observe(): ObservedPartition[] {
    return [...this.partitions.values()];
  }

  /** A partition that somebody else made. Without rows it is unprocessed. */
  deploy(name: string, range: Range, table?: Row[]): void {
    const query = queryFor(range);
    const rows = select(table ?? [], query);
    const stamp = String(++this.clock);
    this.partitions.set(name, { id: name, name, query, rows, stamp, processed: Boolean(table), structure: '' });
  }

  /** In the order of a Batch: deletes, alters, merges, creates, processing. */
  commit(units: Unit[], table: Row[], batch: Row[]): void {
    const puts = units.flatMap((unit) => unit.puts);
    const drops = units.flatMap((unit) => unit.drops);
    assert.equal(new Set(puts.map((put) => put.mark.name)).size, puts.length, 'a partition is put twice');
    assert(!drops.some((drop) => puts.some((put) => put.mark.name === drop.name)), 'a partition is put and dropped');

    for (const { name, into } of drops) if (!into) this.partitions.delete(name);
    for (const { mark, query, slice, method } of puts) {
      const partition = this.partitions.get(mark.name);
      if (method !== 'rebuild') {
        assert(partition?.processed, `${method} on a partition that holds no data`);
        assert.equal(slice, partition.slice, 'a new slice may unprocess a partition');
      }
      if (partition && method !== 'append') Object.assign(partition, { mark, query, slice });
    }
    for (const { name, into } of drops.filter((drop) => drop.into)) {
      const source = this.partitions.get(name);
      assert(source?.processed, 'a merge of a partition that holds no data');
      this.partitions.get(into!)!.rows.push(...source.rows);
      this.partitions.delete(name);
    }
    for (const { mark, query, slice } of puts.filter((put) => !this.partitions.has(put.mark.name))) {
      this.deploy(mark.name, mark);
      Object.assign(this.partitions.get(mark.name)!, { mark, query, slice });
      this.peak = Math.max(this.peak, this.partitions.size);
    }
    for (const { mark, method, added } of puts) {
      const partition = this.partitions.get(mark.name)!;
      if (method === 'rebuild') partition.rows = select(table, partition.query);
      if (added) partition.rows.push(...select(batch, added.query));
      Object.assign(partition, { processed: true, stamp: String(++this.clock) });
    }
    assert(this.partitions.size > 0, 'the group is left without a partition');
  }
}

import assert from 'node:assert/strict';
import type { ChangeSet, ObservedPartition } from '../../src/planning/plan.ts';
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
  commit(changeSets: ChangeSet[], table: Row[], sealedRows: Row[]): void {
    const puts = changeSets.flatMap((changeSet) => changeSet.puts);
    const drops = changeSets.flatMap((changeSet) => changeSet.drops);
    assert.equal(new Set(puts.map((put) => put.tag.name)).size, puts.length, 'a partition is put twice');
    assert(!drops.some((drop) => puts.some((put) => put.tag.name === drop.name)), 'a partition is put and dropped');

    for (const { name, into } of drops) if (!into) this.partitions.delete(name);
    for (const { tag, query, slice, method } of puts) {
      const partition = this.partitions.get(tag.name);
      if (method !== 'rebuild') {
        assert(partition?.processed, `${method} on a partition that holds no data`);
        assert.equal(slice, partition.slice, 'a new slice may unprocess a partition');
      }
      if (partition && method !== 'append') Object.assign(partition, { tag, query, slice });
    }
    for (const { name, into } of drops.filter((drop) => drop.into)) {
      const source = this.partitions.get(name);
      assert(source?.processed, 'a merge of a partition that holds no data');
      this.partitions.get(into!)!.rows.push(...source.rows);
      this.partitions.delete(name);
    }
    for (const { tag, query, slice } of puts.filter((put) => !this.partitions.has(put.tag.name))) {
      this.deploy(tag.name, tag);
      Object.assign(this.partitions.get(tag.name)!, { tag, query, slice });
      this.peak = Math.max(this.peak, this.partitions.size);
    }
    for (const { tag, method, added } of puts) {
      const partition = this.partitions.get(tag.name)!;
      if (method === 'rebuild') partition.rows = select(table, partition.query);
      if (added) partition.rows.push(...select(sealedRows, added.query));
      Object.assign(partition, { processed: true, stamp: String(++this.clock) });
    }
    assert(this.partitions.size > 0, 'the group is left without a partition');
  }
}

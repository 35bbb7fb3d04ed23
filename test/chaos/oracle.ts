// What must hold after every commit, and at the end.
import assert from 'node:assert/strict';
import { sum } from '../../src/common/collections.ts';
import type { Sandbox } from '../../src/sandbox/sandbox.ts';
import type { Db } from '../../src/warehouse/db.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { FEEDS, GROUPS, type Table } from './model.ts';
import type { Row, Writers } from './writers.ts';

export class Oracle {
  checks = 0;
  private readonly held = new Map<string, number>();

  constructor(private readonly sandbox: Sandbox) {}

  /**
   * A row that is there twice is so within one partition, which then has fewer IDs than rows, or in two, whose times
   * then overlap. Neither can hide behind rows that are still to be loaded.
   */
  checkCommit() {
    for (const { name } of GROUPS) {
      const partitions = this.partitions(name);
      for (const [i, each] of partitions.entries()) {
        const before = partitions[i - 1];
        assert.equal(each.rows, each.ids, `${each.name} holds ${each.rows} rows with ${each.ids} IDs.`);
        assert.equal(each.doomed, 0, `${each.name} holds rows that were rolled back.`);
        assert(!before || before.last < each.first, `${before?.name} and ${each.name} hold the same times.`);
      }
      const rows = sum(partitions, (each) => each.rows);
      assert(rows >= (this.held.get(name) ?? 0), `${name} fell from ${this.held.get(name)} rows to ${rows}.`);
      this.held.set(name, rows);
    }
    this.checks++;
  }

  /** Only a redeploy may take rows out of the cube. */
  async redeploy() {
    await this.sandbox.redeploy();
    this.held.clear();
  }

  async checkEnd(db: Db, writers: Writers) {
    const count = async (from: string) => (await db.query(raw(`SELECT 1 FROM ${from}`))).length;
    for (const { name, table } of GROUPS) {
      const record = writers.rowsOf(table);
      const partitions = this.partitions(name);
      const loaded = sum(partitions, (each) => each.rows);
      assert.equal(loaded, record.length, `${name} holds ${loaded} rows of ${record.length}.`);
      for (const each of partitions) {
        const own = record.filter(({ minute }) => minute >= each.first && minute <= each.last);
        const wanted = [own.length, sum(own, (row) => row.amount)];
        assert.deepEqual([each.rows, each.amount], wanted, `${each.name} differs from the writers' record.`);
        assert.equal(await count(`(${each.query}) AS q`), each.rows, `${each.name} differs from its own query.`);
      }
    }
    for (const [table, staging] of Object.entries(FEEDS) as [Table, string][]) {
      if (staging !== table) assert.equal(await count(staging), 0, `${staging} still has rows.`);
      const history = await db.query<Row>(raw(`SELECT id, minute, amount FROM ${table} ORDER BY id`));
      const record = writers.rowsOf(table).sort((a, b) => a.id - b.id);
      assert.deepEqual(history, record, `${table} differs from the writers' record.`);
    }
    assert.equal(await count('cubekeeper.request WHERE return_code IS NULL'), 0, 'Requests are unanswered.');
  }

  /** Those with rows, oldest first. */
  private partitions(group: string) {
    return this.sandbox
      .state()
      .partitions.filter((each) => each.measureGroup === group && each.rows > 0)
      .map(({ name, query, rows, sums }) => {
        const of = (measure: string) => sums[`${group} ${measure}`]!;
        const times = { first: of('First'), last: of('Last') };
        return { name, query, rows, ids: of('IDs'), amount: of('Amount'), doomed: of('Doomed'), ...times };
      })
      .sort((a, b) => a.first - b.first);
  }
}

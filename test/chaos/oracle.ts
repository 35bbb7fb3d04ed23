// What must hold of one database after every commit, and at the end.
import assert from 'node:assert/strict';
import { sum, unique } from '../../src/common/collections.ts';
import type { Sandbox } from '../../src/sandbox/sandbox.ts';
import type { PartitionState } from '../../src/sandbox/xmla/engine.ts';
import type { Db } from '../../src/warehouse/db.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { byBits, byIdsAndTimes, type Reader, totalOf } from './contents.ts';
import { type Database, FEEDS } from './model.ts';
import type { Writers } from './writers.ts';

export class Oracle {
  private readonly reader: Reader;
  private readonly held = new Map<string, number>();

  constructor(
    private readonly database: Database,
    private readonly sandbox: Sandbox,
  ) {
    this.reader = database.tabular ? byBits : byIdsAndTimes;
  }

  /** Only a redeploy or another tool's ProcessClear `empties` partitions. No other commit may take rows out. */
  checkCommit({ empties = false } = {}) {
    const state = this.sandbox.state().partitions;
    for (const { name } of this.database.groups) {
      const partitions = loadedIn(state, name);
      for (const each of partitions) {
        assert.equal(totalOf(each, 'Doomed'), 0, `${each.name} holds rows that were rolled back.`);
      }
      this.reader.assertNoneDoubled(partitions);
      // The model's own partition goes with the first commit of a load, which may take several.
      const rows = sum(partitions, (each) => (each.name === name ? 0 : each.rows));
      const before = this.held.get(name) ?? 0;
      assert(empties || rows >= before, `${name} fell from ${before} rows to ${rows}.`);
      this.held.set(name, rows);
    }
  }

  async checkEnd(db: Db, writers: Writers) {
    const count = async (from: string) => (await db.query(raw(`SELECT 1 FROM ${from}`))).length;
    const { groups } = this.database;
    const state = this.sandbox.state().partitions;
    for (const { name, table } of groups) {
      const record = writers.rowsOf(table);
      const partitions = loadedIn(state, name);
      const loaded = sum(partitions, (each) => each.rows);
      assert.equal(loaded, record.length, `${name} holds ${loaded} rows of ${record.length}.`);
      for (const each of partitions) {
        const own = this.reader.shareOf(each, record);
        const wanted = [own.length, sum(own, (row) => row.amount)];
        assert.deepEqual(
          [each.rows, totalOf(each, 'Amount')],
          wanted,
          `${each.name} differs from the writers' record.`,
        );
        assert.equal(await count(`(${each.query}) AS q`), each.rows, `${each.name} differs from its own query.`);
      }
    }
    for (const table of unique(groups.map((group) => group.table))) {
      if (FEEDS[table] !== table) assert.equal(await count(FEEDS[table]), 0, `${FEEDS[table]} still has rows.`);
      const history = await db.query(raw(`SELECT id, minute, amount FROM ${table} ORDER BY id`));
      const record = writers.rowsOf(table).map(({ id, minute, amount }) => ({ id, minute, amount }));
      record.sort((a, b) => a.id - b.id);
      assert.deepEqual(history, record, `${table} differs from the writers' record.`);
    }
    assert.equal(await count('cubekeeper.request WHERE return_code IS NULL'), 0, 'Requests are unanswered.');
  }
}

const loadedIn = (partitions: PartitionState[], group: string) =>
  partitions.filter((each) => each.measureGroup === group && each.rows > 0);

// The link_member table: a hash of each member behind a materialized reference dimension, as a group last loaded it.
import { digest } from '../common/digest.ts';
import type { Db } from '../warehouse/db.ts';
import { stringLiteral } from '../warehouse/dialect.ts';
import type { HashedSource } from '../warehouse/fingerprints.ts';
import { overQuery } from '../warehouse/query-text.ts';
import { type HashTotals, selectHashTotals } from '../warehouse/row-hash.ts';
import { join, raw, sql } from '../warehouse/sql.ts';

const WIDE = 'decimal(20, 0)';

/**
 * Whether a member that is on record has gone or changed. New members move nothing. Unless `dry`, the record is brought
 * up to date, so the caller must note a move in the same transaction.
 */
export async function linksMoved(tx: Db, groupKey: string, sources: HashedSource[], dry = false): Promise<boolean> {
  const keyOf = ({ query, hash }: HashedSource): string => digest([groupKey, query, hash]);
  let moved = false;
  for (const source of sources) {
    const [group, link] = [stringLiteral(groupKey), stringLiteral(keyOf(source))];
    const stored = `SELECT row_hash FROM cubekeeper.link_member WHERE link_key = ${link}`;
    const over = (statement: (current: string) => string): string =>
      overQuery(tx.dialect, source.query, (from) =>
        statement(`SELECT DISTINCT CAST(${source.hash} AS ${WIDE}) AS row_hash FROM ${from}`),
      );
    const total = async (text: string): Promise<HashTotals> => (await tx.query<HashTotals>(raw(text)))[0]!;
    const totalOf = (rows: string): string =>
      `SELECT ${selectHashTotals(tx.dialect, 'row_hash')} FROM (${rows}) AS hashes`;
    const [before, now] = [await total(totalOf(stored)), await total(over(totalOf))];
    if (before.hash_sum === now.hash_sum) continue;

    // Added first, so that a member that moves between the two statements is seen to have moved.
    const add = (current: string): string =>
      'INSERT INTO cubekeeper.link_member (group_key, link_key, row_hash) ' +
      `SELECT ${group}, ${link}, row_hash FROM (${current} EXCEPT ${stored}) AS added`;
    if (!dry) await tx.run(raw(over(add)));
    const forget = (current: string): string =>
      `DELETE FROM cubekeeper.link_member WHERE link_key = ${link} AND row_hash IN (${stored} EXCEPT ${current})`;
    const gone = dry
      ? Number((await total(over((current) => totalOf(`${stored} EXCEPT ${current}`)))).row_count)
      : await tx.run(raw(over(forget)));
    moved ||= gone > 0;
  }
  if (!dry) {
    await tx.run(sql`
      DELETE FROM cubekeeper.link_member WHERE group_key = ${groupKey} AND link_key NOT IN (${join(sources.map(keyOf))})`);
  }
  return moved;
}

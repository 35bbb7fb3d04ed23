// Tells from a partition's totals which rows it holds. Neither way lets a doubled row hide behind a missing one.
import assert from 'node:assert/strict';
import { sum } from '../../src/common/collections.ts';
import type { PartitionState } from '../../src/sandbox/xmla/engine.ts';
import { BIT_COLUMNS, countOnes, hasBit } from './bits.ts';
import type { Row } from './writers.ts';

export const totalOf = ({ sums, measureGroup }: PartitionState, measure: string) => sums[`${measureGroup} ${measure}`]!;

export interface Reader {
  /** Takes those partitions of one group that have rows. */
  assertNoneDoubled(partitions: PartitionState[]): void;
  /** The rows of the record that the partition must hold, if its group is complete. */
  shareOf(partition: PartitionState, record: Row[]): Row[];
}

/** A row is there twice within one partition, which then has fewer IDs than rows, or in two, whose times then overlap. */
export const byIdsAndTimes: Reader = {
  assertNoneDoubled(partitions) {
    let before: PartitionState | undefined;
    for (const each of partitions.toSorted((a, b) => totalOf(a, 'First') - totalOf(b, 'First'))) {
      const ids = totalOf(each, 'IDs');
      assert.equal(each.rows, ids, `${each.name} holds ${each.rows} rows with ${ids} IDs.`);
      const apart = !before || totalOf(before, 'Last') < totalOf(each, 'First');
      assert(apart, `${before?.name} and ${each.name} hold the same times.`);
      before = each;
    }
  },
  shareOf: (partition, record) =>
    record.filter(({ minute }) => minute >= totalOf(partition, 'First') && minute <= totalOf(partition, 'Last')),
};

const bitsOf = (partitions: PartitionState[]) =>
  BIT_COLUMNS.map((column) => sum(partitions, (each) => totalOf(each, column)));

export const byBits: Reader = {
  assertNoneDoubled(partitions) {
    for (const some of [...partitions.map((each) => [each]), partitions]) {
      const [rows, ones] = [sum(some, (each) => each.rows), countOnes(bitsOf(some))];
      assert.equal(rows, ones, `The ${rows} rows of ${some.map((each) => each.name).join(', ')} set ${ones} bits.`);
    }
  },
  shareOf(partition, record) {
    const sums = bitsOf([partition]);
    return record.filter(({ bit }) => hasBit(sums, bit!));
  },
};

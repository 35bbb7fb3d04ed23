// Counts the rows that the warehouse has now for some partitions of a group, in the way that their plan counted them.
import { fold } from '../../common/text.ts';
import { isListed } from '../../config/settings.ts';
import type { Pass } from '../../contracts/passes.ts';
import { combine, type Fingerprint, sameFingerprint } from '../../planning/fingerprint.ts';
import type { Binding, BoundPartition } from '../../planning/listed.ts';
import type { LoadRecord, Put } from '../../planning/plan.ts';
import { firstCutDay } from '../../planning/resolution.ts';
import type { Services } from '../../services/services.ts';
import { totalBinding } from '../check/measures.ts';
import { sourceInPass } from '../group-snapshot.ts';
import type { ManagedGroup } from './database-snapshot.ts';

export interface Counter {
  countPuts(puts: Put[]): Promise<number[]>;
  countRecorded(records: LoadRecord[]): Promise<number[]>;
  /** Whether the table still has just the contents that these puts were planned with. */
  holdsContents(puts: Put[]): Promise<boolean>;
}

export async function openCounter(
  services: Services,
  pass: Pass,
  { installed, group }: ManagedGroup,
): Promise<Counter> {
  if (!isListed(installed.settings)) {
    const source = await sourceInPass(services, installed, group, pass.epoch);
    return {
      countPuts: (puts) => source.countEach(puts.map((put) => put.tag)),
      countRecorded: (records) => source.countEach(records),
      async holdsContents(puts) {
        const ranges = puts.map((put) => put.tag);
        const periods = await source.survey(ranges, firstCutDay(ranges));
        return sameFingerprint(combine(periods), combine(puts.map((put) => put.contents)));
      },
    };
  }
  const bindings = new Map(group.partitions.map(({ name, binding }: BoundPartition) => [fold(name), binding]));
  /** A listed partition without totals could not be read from the warehouse, and is taken to be as it was. */
  const countEach = async (partitions: [Binding | undefined, Fingerprint][]): Promise<number[]> => {
    const counts: number[] = [];
    for (const [binding, { rows, totals }] of partitions) {
      counts.push((totals && (await totalBinding(services.warehouse, group, binding))?.rows) ?? rows);
    }
    return counts;
  };
  return {
    countPuts: (puts) =>
      countEach(
        puts.map(({ query, settings, contents, process }) => [
          process === 'Indexes' ? undefined : { query, table: settings?.table },
          contents,
        ]),
      ),
    countRecorded: (records) => countEach(records.map((record) => [bindings.get(fold(record.name)), record])),
    // The plan of a listed append has read the partition's whole query.
    holdsContents: async () => true,
  };
}

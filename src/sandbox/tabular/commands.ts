import { unique } from '../../common/collections.ts';
import { findNamed, fold, sameName } from '../../common/text.ts';
import { timestamp, type Server } from '../server.ts';
import type { Work } from '../xmla/engine.ts';
import { COMMAND, ddlError, readJson, type Operation, type PartitionDefinition } from './grammar.ts';
import { checkTable, lookUp, newPartition, together } from './objects.ts';
import type { Database, Job, Partition, Table } from './objects.ts';
import { refresh } from './refresh.ts';

const DEFAULT_PARALLELISM = 10;

export async function runTmsl(server: Server, text: string, work: Work<Database>): Promise<void> {
  const { sequence, ...single } = readJson(COMMAND, text, ddlError);
  if (server.switches.refuseMergeInBatch && sequence?.operations.some((each) => each.mergePartitions)) {
    throw ddlError('mergePartitions cannot appear in a sequence.');
  }
  await runOperations(server, sequence?.operations ?? [single], work, sequence?.maxParallelism);
}

/** Runs them in order on a copy of the database, so that all happen or none does. */
export async function runOperations(
  server: Server,
  operations: Operation[],
  work: Work<Database>,
  parallelism = DEFAULT_PARALLELISM,
): Promise<void> {
  const [name, ...others] = operations.flatMap(databasesIn);
  if (name === undefined) return;
  if (!others.every((other) => sameName(other, name))) throw ddlError('All operations must name the same database.');
  await work.transact(async (transaction) => {
    const committed = await transaction.lock(fold(name), work.signal);
    const database = structuredClone(lookUp(committed ? [committed] : [], 'database', name));
    const job = { ...server, database, transaction, signal: work.signal };
    for (const operation of operations) {
      if (operation.refresh) await refresh(job, operation.refresh, parallelism);
      else checkTable(database, edit(job, operation), server.edition);
    }
    transaction.drafts.set(fold(name), { ...database, modified: timestamp() });
  });
}

function databasesIn(operation: Operation): string[] {
  const addressed = operation.createOrReplace ?? operation.alter ?? operation.delete;
  const path = addressed?.object ?? operation.create?.parentObject ?? operation.mergePartitions?.target;
  return (path ? [path] : operation.refresh!.objects).map(({ database }) => database);
}

/** Gives the table that it changed. */
function edit(job: Job, { create, createOrReplace, alter, delete: deletion, mergePartitions }: Operation): Table {
  const path = (createOrReplace ?? alter ?? deletion)?.object ?? mergePartitions?.target;
  const table = lookUp(job.database.tables, 'table', (path ?? create!.parentObject).table);
  const added = create ?? (findNamed(table.partitions, path!.partition) ? undefined : createOrReplace);
  if (added) {
    table.partitions.push(newPartition(added.partition));
    return table;
  }
  const partition = lookUp(table.partitions, 'partition', path!.partition);
  if (createOrReplace) redefine(job, table, partition, createOrReplace.partition);
  else if (alter) redefine(job, table, partition, { ...alter.partition, annotations: partition.annotations });
  else if (mergePartitions) merge(table, partition, mergePartitions.sources);
  else remove(table, [partition]);
  return table;
}

/** Not a patch: whatever the definition leaves out is reset. */
function redefine({ switches }: Job, table: Table, old: Partition, definition: PartitionDefinition): void {
  const drops = switches.alterQueryUnprocesses && JSON.stringify(old.source) !== JSON.stringify(definition.source);
  const kept = drops ? {} : { data: old.data, refreshed: old.refreshed };
  if (drops && old.data) table.owed = true;
  table.partitions[table.partitions.indexOf(old)] = { ...newPartition(definition), serial: old.serial, ...kept };
}

function remove(table: Table, partitions: Partition[]): void {
  table.partitions = table.partitions.filter((each) => !partitions.includes(each));
  if (partitions.some(({ data }) => data)) table.owed = true;
}

/** The target's source is not widened, so its next refresh loses the merged rows. */
function merge(table: Table, target: Partition, names: string[]): void {
  const sources = names.map((name) => lookUp(table.partitions, 'partition', name));
  if (unique([target, ...sources]).length <= sources.length) {
    throw ddlError(`The merge into '${target.name}' names a partition twice.`);
  }
  if (sources.some(({ data }) => data)) {
    target.data = together([target, ...sources]);
    target.refreshed = timestamp();
  }
  remove(table, sources);
}

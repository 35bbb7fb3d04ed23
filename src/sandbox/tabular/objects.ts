import { sum } from '../../common/collections.ts';
import { findNamed, fold, sameName } from '../../common/text.ts';
import { type Server, timestamp } from '../server.ts';
import type { Transaction } from '../xmla/transactions.ts';
import { type Bim, ddlError, type PartitionDefinition } from './grammar.ts';

/** What a refreshed partition holds. */
export interface Data {
  rows: number;
  /** By the name of each numeric column. A column that held only nulls is absent. */
  sums: Map<string, number>;
}

export interface Partition extends PartitionDefinition {
  /** Tells it from an earlier partition of the same name. */
  serial: number;
  modified: string;
  refreshed?: string;
  data?: Data;
}

export interface Table extends Omit<Bim['model']['tables'][number], 'partitions'> {
  partitions: Partition[];
  /** Its rows have changed, and what depends on them has not been recalculated. */
  owed: boolean;
  updates: number;
}

export interface Database extends Omit<Bim['model'], 'tables'> {
  name: string;
  id: string;
  compatibilityLevel: number;
  tables: Table[];
  /** Moves with every commit. */
  modified: string;
}

/** One command while it runs, with its own copy of the database. */
export interface Job extends Server {
  database: Database;
  transaction: Transaction<Database>;
  signal: AbortSignal;
}

let serial = 0;

export function newPartition(definition: PartitionDefinition): Partition {
  return { ...definition, serial: ++serial, modified: timestamp() };
}

export function newDatabase({ name, id = name, compatibilityLevel, model }: Bim): Database {
  const tables = model.tables.map((table) => ({
    ...table,
    partitions: table.partitions.map(newPartition),
    owed: false,
    updates: 0,
  }));
  return { ...model, name, id, compatibilityLevel, tables, modified: timestamp() };
}

export function lookUp<T extends { name: string }>(items: T[], kind: string, name: string): T {
  const found = findNamed(items, name);
  if (!found) throw ddlError(`The ${kind} '${name}' does not exist, or the user has no access to it.`);
  return found;
}

/** The rules that hold after every command. */
export function checkTable(database: Database, { name, partitions }: Table, edition: string): void {
  if (partitions.length === 0) throw ddlError(`The table '${name}' must have at least one partition.`);
  if (partitions.length > 1 && edition === 'Standard') {
    throw ddlError(`The table '${name}' has more than one partition, which the Standard edition does not support.`);
  }
  const names = new Set<string>();
  for (const partition of partitions) {
    const { source } = partition;
    if (names.size === names.add(fold(partition.name)).size) {
      throw ddlError(`A partition named '${partition.name}' already exists in the table '${name}'.`);
    }
    if (source.type === 'query') lookUp(database.dataSources, 'data source', source.dataSource ?? '');
    if (source.type === 'm') checkLevelForM(database);
  }
}

export function checkLevelForM({ compatibilityLevel }: Database): void {
  if (compatibilityLevel >= 1400) return;
  throw ddlError(`An M source needs compatibility level 1400, and the database has ${compatibilityLevel}.`);
}

export function together(partitions: { data?: Data }[]): Data {
  const held = partitions.flatMap(({ data }) => data ?? []);
  const sums = new Map<string, number>();
  for (const [column, value] of held.flatMap((data) => [...data.sums])) {
    sums.set(column, (sums.get(column) ?? 0) + value);
  }
  return { rows: sum(held, ({ rows }) => rows), sums };
}

/** The table's end of each relationship that it is in. */
export function listSides({ relationships }: Database, { name }: Table): ('one' | 'many')[] {
  return relationships.flatMap((each) => [
    ...(sameName(each.fromTable, name) ? [each.fromCardinality] : []),
    ...(sameName(each.toTable, name) ? [each.toCardinality] : []),
  ]);
}

/** A relationship is rebuilt when either of its tables changes. */
export function owesCalculation({ tables, relationships }: Database, table: Table): boolean {
  const related = relationships
    .map(({ fromTable, toTable }) => [fromTable, toTable])
    .filter((ends) => ends.some((end) => sameName(end, table.name)));
  return table.owed || related.flat().some((end) => findNamed(tables, end)?.owed);
}

import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Dialect } from '../../warehouse/dialect.ts';
import { timestamp } from '../server.ts';
import { sideBySide } from '../side-by-side.ts';
import { readSource } from '../source.ts';
import { CODES, errorMessage, ServerError, unsupported } from '../xmla/errors.ts';
import { ddlError, type Path, type Refresh, type Source } from './grammar.ts';
import { mashupError } from './m-syntax.ts';
import { evaluateM, type Relation } from './m.ts';
import {
  checkLevelForM,
  type Data,
  type Database,
  type Job,
  listSides,
  lookUp,
  type Partition,
  type Table,
  together,
} from './objects.ts';

const NUMERIC_TYPES = ['int64', 'decimal', 'double'];
const NUMERIC_KINDS = ['integer', 'decimal', 'float'];

export async function refresh(job: Job, { type, objects, overrides }: Refresh, parallelism: number): Promise<void> {
  const { database } = job;
  if (type === 'add' && objects.some(({ partition }) => !partition)) {
    throw ddlError('The refresh type add applies only to partitions.');
  }
  const scope = new Map(objects.flatMap((path) => partitionsAt(database, path)));
  const sources = new Map(
    overrides
      .flatMap(({ partitions }) => partitions)
      .map(({ originalObject, source }) => [partitionsAt(database, originalObject)[0]![0], source]),
  );
  const changing = [...scope].filter(([{ data }]) => type !== 'calculate' && !(type === 'automatic' && data));
  const updated = new Set(changing.filter(([{ data }]) => data).map(([, table]) => table));
  const limit = pLimit(parallelism);
  await sideBySide(job.signal, changing, async ([partition, table], signal) => {
    if (type === 'clearValues') partition.data = partition.refreshed = undefined;
    else await limit(() => load({ ...job, signal }, table, partition, type === 'add', sources.get(partition)));
  });
  for (const table of scope.values()) table.owed = type === 'dataOnly' || type === 'clearValues';
  // Refreshing the whole database is a ProcessFull, not an update.
  if (type !== 'clearValues' && objects.every(({ table }) => table)) for (const table of updated) table.updates++;
}

function partitionsAt(database: Database, path: Path): [Partition, Table][] {
  lookUp([database], 'database', path.database);
  if (path.partition && !path.table) throw ddlError(`The path to the partition '${path.partition}' names no table.`);
  return (path.table ? [lookUp(database.tables, 'table', path.table)] : database.tables).flatMap((table) => {
    const partitions = path.partition ? [lookUp(table.partitions, 'partition', path.partition)] : table.partitions;
    return partitions.map((partition): [Partition, Table] => [partition, table]);
  });
}

async function load(job: Job, table: Table, partition: Partition, adding: boolean, override?: Source): Promise<void> {
  const { database, switches, hooks, signal } = job;
  signal.throwIfAborted();
  try {
    if (adding && !partition.data && !switches.addToUnprocessedLoadsIncrement) {
      throw ddlError('Rows cannot be added to a partition that is not processed.');
    }
    if (override) checkOverride(database, partition, override);
    const source = override ?? partition.source;
    // The DAX that fills such a table is not evaluated, so it holds no rows.
    const calculated = !adding && (source.type === 'calculated' || source.type === 'calculationGroup');
    const data = calculated ? together([]) : await read(job, table, source);
    if (hooks.loadDelayMs) await sleep(hooks.loadDelayMs, undefined, { signal });
    if (adding && data.rows === 0 && switches.emptyAddFails) throw ddlError('The refresh found no rows to add.');
    partition.data = adding ? together([partition, { data }]) : data;
    partition.refreshed = timestamp();
    if (listSides(database, table).includes('many')) job.transaction.rowsLoaded += data.rows;
  } catch (error) {
    signal.throwIfAborted();
    if (!(error instanceof ServerError)) throw error;
    const text = `An error occurred while processing the partition '${partition.name}' in table '${table.name}'.`;
    throw new ServerError([...error.messages, errorMessage(CODES.processing, text)]);
  }
}

function checkOverride(database: Database, { source }: Partition, override: Source): void {
  if (override.type === 'm') checkLevelForM(database);
  if (override.type !== 'query') return;
  const inherited = source.type === 'query' ? source.dataSource : undefined;
  lookUp(database.dataSources, 'data source', override.dataSource ?? inherited ?? '');
}

export function buildRelation(dialect: Dialect, database: Database, source: Source): Relation {
  if (source.type === 'query') return { sql: source.query ?? '', origin: (column) => column };
  if (source.type === 'm') return evaluateM(dialect, database, source.expression ?? '');
  throw unsupported(`loading from a source of type ${source.type}`);
}

async function read({ warehouse, database, signal }: Job, table: Table, source: Source): Promise<Data> {
  const { dialect } = warehouse;
  const { sql, origin } = buildRelation(dialect, database, source);
  const columns = table.columns
    .filter(({ type }) => type === 'data')
    .map(({ name, dataType, sourceColumn = name }) => {
      const from = origin(sourceColumn);
      if (from === undefined) throw mashupError(`The column '${sourceColumn}' does not exist in the rowset.`);
      return { name, from, numeric: NUMERIC_TYPES.includes(dataType) };
    });
  const [row] = await readSource(warehouse, signal, sql, (from, column) => {
    const sums = columns.flatMap((each, i) => {
      const found = column(each.from);
      if (!each.numeric || !NUMERIC_KINDS.includes(found.kind)) return [];
      // SQL Server adds integers in 32 bits.
      return `SUM(${dialect.lexing.flavour === 'tsql' ? `CAST(${found.sql} AS float)` : found.sql}) AS s${i}`;
    });
    return `SELECT ${[`${dialect.countAll} AS n`, ...sums].join(', ')} FROM ${from}`;
  });
  const sums = columns.flatMap(({ name }, i): [string, number][] => {
    const total = row![`s${i}`];
    return total == null ? [] : [[name, Number(total)]];
  });
  return { rows: Number(row!.n), sums: new Map(sums) };
}

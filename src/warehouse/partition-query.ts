import { cancellationSignal } from '../common/cancellation.ts';
import { classify, ifPossible } from '../common/classify.ts';
import { badInput } from '../common/failure.ts';
import type { GroupSettings } from '../config/settings.ts';
import { FIRST_DATE, type Range } from '../planning/ranges.ts';
import type { Column, Db } from './db.ts';
import type { PartitionKey } from './keys/partition-key.ts';
import type { Netting } from './netting.ts';
import { ensureFiltered, keepsDates, timesRead, worksRowByRow } from './query-shape.ts';
import { resolveColumn, type Table, tableLabel } from './tables.ts';
import { isFilter, listFromItems, Template } from './template.ts';

const WHOLE_ROWS = 'SELECT * FROM {{table}} WHERE {{filter}}';
/** Lets a query be tried without reading a row. */
export const NO_ROWS: Range = { from: FIRST_DATE, to: FIRST_DATE };
/** The name under which `PartitionQuery.traced` selects the partition key's column. */
export const TRACED_BY = 'cubekeeper_by';
const TRACED_CHANGE = 'cubekeeper_change';

export interface PartitionQuery {
  columns: Column[];
  /** Whether running it over new rows alone gives exactly what they add to its output. */
  appendable: boolean;
  joins: boolean;
  /** Whether its output for two ranges together is its output for one and then the other. */
  additive: boolean;
  /** The query for these ranges, reading the table or a copy of sealed rows. */
  text(ranges: Range[], copy?: string): string;
  /** A query for the rows to fingerprint. It also selects `TRACED_BY`, so that each row can be traced to its period. */
  traced(ranges: Range[], copy?: string): string;
  /** False where the output mixes dates, and `traced` gives the table's rows in its place. */
  tracesOutput: boolean;
  /** The columns of `traced` that go into a checksum. */
  hashed: Column[];
}

interface Options {
  partitionKey: PartitionKey;
  table: Table;
  settings: GroupSettings;
  netting?: Netting;
}

export async function openPartitionQuery(db: Db, options: Options): Promise<PartitionQuery> {
  const { partitionKey, table, settings, netting } = options;
  const { dialect } = db;
  const owner = tableLabel(table);
  const own = new Template(dialect, table, settings.query ?? WHOLE_ROWS);
  if (partitionKey.column) ensureFiltered(own);
  if (netting && (own.reads.length === 0 || own.reads.length < timesRead(own, table))) {
    throw badInput(`The query must read ${owner} as {{table}}, so that reversals can be cancelled in it.`);
  }
  const change = settings.changeColumn ? resolveColumn(table.columns, settings.changeColumn, owner) : undefined;

  const fill = (template: Template, ranges: Range[], copy?: string, extra: [string, Column][] = []): string => {
    const filter = (qualifier: string): string => writeFilter(db, partitionKey, ranges, qualifier);
    const netted = netting && ((filtered: boolean) => netting(copy ?? table.sql, filtered ? filter('') : '1=1'));
    return template.fill({
      filter,
      standIn: netted ?? (copy ? () => copy : undefined),
      extra: (qualifier) => extra.map(([name, column]) => `${qualifier}${dialect.quote(column.name)} AS ${name}`),
    });
  };
  const columns = await explained(`The query of ${owner}`, db.columns(fill(own, [NO_ROWS])));
  const twice = columns.find((column, i) => columns.findIndex(({ name }) => name === column.name) < i);
  if (twice) throw badInput(`The query of ${owner} returns "${twice.name}" twice. Rename one, or leave it out.`);
  const selects = async (extra: [string, Column][]): Promise<boolean> =>
    !settings.query ||
    (keepsDates(own) && (await ifPossible(db.columns(fill(own, [NO_ROWS], undefined, extra)))) !== undefined);

  const tracers: [string, Column][] = [];
  if (partitionKey.column) tracers.push([TRACED_BY, partitionKey.column]);
  if (change) tracers.push([TRACED_CHANGE, change]);
  const additive = await selects(tracers.length > 0 ? tracers : [[TRACED_BY, table.columns[0]!]]);
  // Output that mixes dates belongs to no single period, so the rows that it is made from are fingerprinted.
  const traceable = additive || tracers.length === 0;
  if (!traceable && own.tokens.filter(isFilter).length > timesRead(own, table)) {
    throw badInput(
      `The query filters other rows than those of ${owner}, and mixes their dates, so their periods cannot be found. ` +
        'Put the rows in a view, and name that as the table.',
    );
  }
  const traced = traceable ? own : new Template(dialect, table, WHOLE_ROWS);
  return {
    columns,
    additive,
    joins: own.statement.branches.flatMap(listFromItems).length > 1,
    appendable: additive && !netting && worksRowByRow(own, table),
    text: (ranges, copy) => fill(own, ranges, copy),
    traced: (ranges, copy) => fill(traced, ranges, copy, tracers),
    tracesOutput: traceable,
    hashed: change ? [{ ...change, name: TRACED_CHANGE }] : traceable ? columns : table.columns,
  };
}

export function writeFilter(db: Db, partitionKey: PartitionKey, ranges: Range[], qualifier: string): string {
  const value = qualifier + db.dialect.quote(partitionKey.column?.name ?? '');
  const terms = ranges.map((range) => partitionKey.filter(value, range));
  return terms.length === 1 ? terms[0]! : `(${terms.join(' OR ')})`;
}

/** A query from the config that the server refuses is bad input. */
export async function explained<T>(subject: string, attempt: Promise<T>): Promise<T> {
  try {
    return await attempt;
  } catch (error) {
    cancellationSignal()?.throwIfAborted();
    const failure = classify(error);
    throw failure.transient ? error : badInput(`${subject} does not run: ${failure.message}`);
  }
}

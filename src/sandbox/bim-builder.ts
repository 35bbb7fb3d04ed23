import { unique } from '../common/collections.ts';
import { badInput } from '../common/failure.ts';
import { suggest } from '../common/text.ts';
import { type MeasureGroupSpec, type ModelSpec, SOURCE, writeConnectionString } from './model-builder.ts';

const FUNCTIONS = { Sum: 'SUM', Count: 'COUNT', Min: 'MIN', Max: 'MAX', DistinctCount: 'DISTINCTCOUNT' };

/** The text of a .bim: level 1200 with query partitions, or 1400 with M. Tabular has no cubes, so they are flattened. */
export function buildBim(spec: ModelSpec, { m = false }: { m?: boolean } = {}): string {
  const groups = spec.cubes.flatMap((cube) => cube.measureGroups);
  const names = [...spec.dimensions, ...groups].map(({ name }) => name);
  const twice = names.find((name, i) => names.indexOf(name) < i);
  if (twice) throw badInput(`Two tables would be named "${twice}". Rename a dimension or a measure group.`);
  const partition = (name: string, table: string, query?: string): object => ({
    name,
    source: m ? mSource(table, query) : { type: 'query', query: query ?? `SELECT * FROM ${table}`, dataSource: SOURCE },
  });
  const dimensions = spec.dimensions.map(({ name, table, key, attributes = [] }) => ({
    name,
    columns: unique([key, ...attributes]).map((each) => column(each, each === key ? 'int64' : 'string')),
    partitions: [partition(name, table)],
  }));
  const facts = groups.map((group) => {
    const keys = Object.values(group.dimensions);
    const columns = unique([...keys, ...group.measures.flatMap((each) => each.column ?? [])]);
    const partitions = group.partitions ?? [{ name: group.name }];
    return {
      name: group.name,
      columns: columns.map((each) => column(each, keys.includes(each) ? 'int64' : 'decimal')),
      partitions: partitions.map(({ name, query }) => partition(name, group.table, query)),
      measures: group.measures.map((each) => ({ name: each.name, expression: writeDax(group.name, each) })),
    };
  });
  const address = { server: 'localhost', database: spec.database };
  const dataSource = m
    ? { type: 'structured', name: SOURCE, connectionDetails: { protocol: 'tds', address } }
    : { name: SOURCE, connectionString: writeConnectionString(spec), impersonationMode: 'impersonateServiceAccount' };
  const model = {
    culture: 'en-US',
    dataSources: [dataSource],
    tables: [...dimensions, ...facts],
    relationships: groups.flatMap((group) => relationships(spec, group)),
  };
  return `${JSON.stringify({ name: spec.database, id: spec.id, compatibilityLevel: m ? 1400 : 1200, model }, null, 2)}\n`;
}

const column = (name: string, dataType: string): object => ({ name, dataType, sourceColumn: name });

function mSource(table: string, query: string | undefined): object {
  const text = (value: string): string => `"${value.replaceAll('#(', '#(#)(').replaceAll('"', '""')}"`;
  const dot = table.indexOf('.');
  const rows =
    query === undefined
      ? `Source{[Schema=${text(table.slice(0, dot))},Item=${text(table.slice(dot + 1))}]}[Data]`
      : `Value.NativeQuery(Source, ${text(query)})`;
  return { type: 'm', expression: ['let', `    Source = #${text(SOURCE)},`, `    Rows = ${rows}`, 'in', '    Rows'] };
}

function writeDax(group: string, { name, aggregate, column }: MeasureGroupSpec['measures'][number]): string {
  const table = `'${group.replaceAll("'", "''")}'`;
  if (aggregate === 'Rows') return `COUNTROWS(${table})`;
  if (!column) throw badInput(`The ${aggregate} measure "${name}" needs a column.`);
  return `${FUNCTIONS[aggregate]}(${table}[${column.replaceAll(']', ']]')}])`;
}

function relationships({ dimensions }: ModelSpec, group: MeasureGroupSpec): object[] {
  return Object.entries(group.dimensions).map(([toTable, fromColumn]) => {
    const used = dimensions.find(({ name }) => name === toTable);
    const known = dimensions.map(({ name }) => name);
    if (!used)
      throw badInput(`Measure group "${group.name}" has no dimension "${toTable}". ${suggest(toTable, known)}`);
    return { name: `${group.name} to ${toTable}`, fromTable: group.name, fromColumn, toTable, toColumn: used.key };
  });
}

import { fold } from '../../common/text.ts';
import { child, childElements, type XmlElement } from '../../common/xml.ts';
import { keyText, readSource, type Row, type SourceColumn, writeKey } from '../source.ts';
import { metadataError, storageError } from '../xmla/errors.ts';
import type { Attribute, Facts, Total } from './contents.ts';
import { listUsages } from './dependencies.ts';
import { readType } from './grammar.ts';
import { KeyErrors } from './key-errors.ts';
import { combine, listMeasures, type Measure } from './measures.ts';
import { keyParts, knownKeys } from './members.ts';
import { findLineage, type Job, lookUp, type Node, type Place, setting, type View } from './objects.ts';
import { readSlice } from './slices.ts';
import { buildQuery, type Item, readItem, readKeyItems, viewBehind } from './views.ts';

/** The fact columns that must hold keys of one dimension. */
interface Link {
  role: string;
  items: Item[];
  attribute: Attribute;
  slice: Map<string, Set<string>> | undefined;
}

type Bound = Measure & { item: Item | undefined };

/** Referenced and many-to-many dimensions have no column in the fact table. */
const DIRECT = ['RegularMeasureGroupDimension', 'DegenerateMeasureGroupDimension'];

/** Runs a binding in the warehouse as one aggregate query, and checks its keys. Also gives the rows that it read. */
export async function readFacts(
  job: Job,
  place: Place,
  source: XmlElement | undefined,
  configuration: XmlElement | undefined,
): Promise<{ facts: Facts; read: number }> {
  const [database, cube, group, partition] = findLineage(place);
  const view = viewBehind(database, cube);
  const links = listLinks(place, view);
  const definitions = childElements(group.xml, 'Measures');
  const measures = listMeasures(group).map((each, i) => ({
    ...each,
    item: readItem(view, child(definitions[i], 'Source')),
  }));
  const dataSource = setting(source, 'DataSourceID');
  if (dataSource) lookUp(database, 'DataSource', dataSource);

  const query = buildQuery(database, cube, group, source);
  const found = await readSource(job.warehouse, job.signal, query, (from, column) =>
    aggregateQuery(job, links, measures, from, column),
  );
  const inherited = [partition, group, cube].map(({ xml }) => child(xml, 'ErrorConfiguration')).find(Boolean);
  const errors = new KeyErrors(configuration ?? inherited, job.warnings);
  const filled = found.filter((row) => Number(row.n) > 0);
  const kept = filled.filter((row) => links.every((link, i) => admits(link, i, row, errors, partition)));
  const count = (rows: Row[]): number => rows.reduce((total, row) => total + Number(row.n), 0);
  const totals = measures.map((measure, i): [string, Total] => [
    measure.id,
    combine(
      measure,
      kept.map((row) => buildTotal(measure, row[`m${i}`])),
    ),
  ]);
  return { facts: { rows: count(kept), totals: new Map(totals), indexed: true, rebound: false }, read: count(filled) };
}

function listLinks(place: Place, view: View): Link[] {
  const [database, cube, group, partition] = findLineage(place);
  const slice = readSlice(database, cube, partition);
  return listUsages(cube, group).flatMap(({ xml, role, dimensionId }) => {
    const { members, name } = lookUp(database, 'Dimension', dimensionId);
    if (!members)
      throw metadataError(`The '${name}' dimension is not processed, and '${partition.name}' depends on it.`);
    const granularity = childElements(xml, 'Attributes').find((each) => setting(each, 'Type') === 'Granularity');
    const items = readKeyItems(view, granularity);
    const attribute = members.attributes.get(fold(setting(granularity, 'AttributeID') ?? ''));
    return DIRECT.includes(readType(xml) ?? '') && items && attribute
      ? [{ role, items, attribute, slice: slice.get(role) }]
      : [];
  });
}

/** Groups by the keys that the warehouse cannot vouch for, so that sound rows come back as a few totals. */
function aggregateQuery(
  { warehouse: { dialect } }: Job,
  links: Link[],
  measures: Bound[],
  from: string,
  column: (name: string) => SourceColumn,
): string {
  const tsql = dialect.lexing.flavour === 'tsql';
  const inner = ['1 AS one'];
  const groups: string[] = [];
  const aggregates = [`${dialect.countAll} AS n`];
  const groupBy = (alias: string, expression: string): void => {
    inner.push(`${expression} AS ${alias}`);
    groups.push(alias);
  };
  links.forEach(({ items, attribute, slice }, i) => {
    const columns = items.map((item) => column(item.column));
    const known = slice || columns[1] ? undefined : knownKeys(attribute, columns[0]!, tsql ? 'N' : '');
    if (known) groupBy(`known${i}`, `CASE WHEN ${known} THEN 1 ELSE 0 END`);
    columns.forEach(({ sql }, j) =>
      groupBy(`k${i}_${j}`, known ? `CASE WHEN ${known} THEN NULL ELSE ${sql} END` : sql),
    );
  });
  measures.forEach(({ aggregate, item }, i) => {
    const alias = `m${i}`;
    const source = item && column(item.column);
    if (source && aggregate === 'DistinctCount') return groupBy(alias, source.sql);
    // Unless it is preserved, a null is read as zero, and so is counted.
    const preserved = item?.nullProcessing === 'Preserve';
    if (!source) inner.push(`1 AS ${alias}`);
    else if (aggregate === 'Count')
      inner.push(`${preserved ? `CASE WHEN ${source.sql} IS NOT NULL THEN 1 END` : 1} AS ${alias}`);
    else
      inner.push(
        `${preserved || source.kind.startsWith('date') ? source.sql : `COALESCE(${source.sql}, 0)`} AS ${alias}`,
      );
    // SQL Server adds integers in 32 bits.
    const total =
      { Min: `MIN(${alias})`, Max: `MAX(${alias})` }[aggregate] ?? `SUM(${tsql ? `CAST(${alias} AS float)` : alias})`;
    aggregates.push(`${total} AS ${alias}`);
  });
  const grouping = groups.length > 0 ? ` GROUP BY ${groups.join(', ')}` : '';
  return `SELECT ${[...groups, ...aggregates].join(', ')} FROM (SELECT ${inner.join(', ')} FROM ${from}) AS f${grouping}`;
}

function buildTotal({ aggregate, item }: Bound, value: unknown): Total {
  if (aggregate === 'DistinctCount') return new Set([writeKey([value == null ? (item?.blank ?? '') : keyText(value)])]);
  return value == null ? undefined : Number(value);
}

/** Whether these rows stay in the partition. Throws if they fail it. */
function admits(
  { role, items, attribute, slice }: Link,
  i: number,
  row: Row,
  errors: KeyErrors,
  partition: Node,
): boolean {
  if (row[`known${i}`] === 1) return true;
  const values = items.map((_, j) => row[`k${i}_${j}`]);
  const parts = keyParts(items, values);
  const hasNull = (handling: string): boolean =>
    items.some((item, j) => values[j] == null && item.nullProcessing === handling);
  if (hasNull('UnknownMember')) {
    errors.report('NullKeyConvertedToUnknown', items, parts, role, Number(row.n));
    return true;
  }
  const member = hasNull('Error') ? undefined : attribute.members.get(writeKey(parts));
  if (!member) {
    errors.report(hasNull('Error') ? 'NullKeyNotAllowed' : 'KeyNotFound', items, parts, role, Number(row.n));
    return !errors.discards;
  }
  for (const [id, allowed] of slice ?? []) {
    const key = member[attribute.siblings.indexOf(id)];
    if (key === undefined || allowed.has(key)) continue;
    const culprit = `The '${role}' key '${parts.join(', ')}' is outside it.`;
    throw storageError(
      `The restrictions imposed on the slice of the '${partition.name}' partition were violated. ${culprit}`,
    );
  }
  return true;
}

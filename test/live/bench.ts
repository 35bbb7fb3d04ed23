// A processed cube with two small partitions, A and B, and the commands that the probes try on them.
import * as assl from '../../src/olap/multidimensional/commands.ts';
import { element, fields, type XmlElement } from '../../src/common/xml.ts';
import { raw } from '../../src/warehouse/sql.ts';
import { deployCube } from './cube.ts';
import type { Site } from './site.ts';

/** No two sets of these have the same sum, so a row count tells what the cube holds. */
export const ROWS = { A: 1, B: 2, increment: 4 };
/** LastProcessed counts whole seconds. */
export const TICK_MS = 1100;

const ofProduct = (key: number): string => `SELECT product_key, amount FROM dw.orders WHERE product_key = ${key}`;
export const QUERIES = {
  A: ofProduct(1),
  B: ofProduct(2),
  increment: ofProduct(3),
  empty: ofProduct(4),
  broken: 'SELECT product_key, amount FROM dw.no_such_table',
};

const source = (query: string): XmlElement =>
  element('Source', fields({ DataSourceID: 'Warehouse', QueryDefinition: query }), { 'xsi:type': 'QueryBinding' });

function definition(name: string, query: string, { slice, note }: { slice?: string; note?: string } = {}): XmlElement {
  return element('Partition', [
    ...fields({ ID: name, Name: name }),
    note !== undefined && element('Annotations', [element('Annotation', fields({ Name: 'note', Value: note }))]),
    source(query),
    ...fields({ StorageMode: 'Molap', ProcessingMode: 'Regular', Slice: slice }),
  ]);
}

export const batch = (...commands: XmlElement[]): XmlElement => element('Batch', commands, { Transaction: 'true' });

export async function openBench(site: Site) {
  const rows = Object.values(ROWS).flatMap((count, i) => Array<string>(count).fill(`(${i + 1}, 10)`));
  await site.warehouse.run(raw('DELETE FROM dw.orders'));
  await site.warehouse.run(raw(`INSERT INTO dw.orders (product_key, amount) VALUES ${rows.join(', ')}`));
  const cube = await deployCube(site, [
    { name: 'A', query: QUERIES.A },
    { name: 'B', query: QUERIES.B },
  ]);
  await cube.processAll();
  const path = (PartitionID: string) => ({ ...cube.group, PartitionID });
  const process = (name: string, type: string) => assl.processCommand(path(name), type);
  return {
    ...cube,
    patienceMs: site.patienceMs,
    process,
    rows: async () => (await cube.totals()).rows,
    create: (name: string, query: string) => assl.createCommand(cube.group, definition(name, query)),
    alter: (...partition: Parameters<typeof definition>) =>
      assl.alterCommand(path(partition[0]), definition(...partition)),
    remove: (name: string) => assl.deleteCommand(path(name)),
    mergeBIntoA: assl.mergeCommand([path('B')], path('A')),
    updateProducts: assl.processCommand({ DatabaseID: cube.name, DimensionID: 'Product' }, 'Update'),
    /** A Batch that appends a query's rows to A, after any other commands. */
    append: (query: string, ...before: XmlElement[]) =>
      batch(element('Bindings', [assl.outOfLineBinding(path('A'), source(query))]), ...before, process('A', 'Add')),
  };
}

export type Bench = Awaited<ReturnType<typeof openBench>>;

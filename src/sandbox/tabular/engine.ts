import { badInput } from '../../common/failure.ts';
import { findNamed, fold, sameName } from '../../common/text.ts';
import type { XmlElement } from '../../common/xml.ts';
import type { Server } from '../server.ts';
import type { DimensionState, Engine, PartitionState } from '../xmla/engine.ts';
import { ServerError, unsupported } from '../xmla/errors.ts';
import { emptyResult } from '../xmla/soap.ts';
import { runOperations, runTmsl } from './commands.ts';
import { readAggregate, runDax } from './dax.ts';
import { discover } from './discover.ts';
import { BIM, readJson, type Source } from './grammar.ts';
import {
  checkTable,
  type Database,
  listSides,
  lookUp,
  newDatabase,
  owesCalculation,
  type Table,
  together,
} from './objects.ts';
import { buildRelation } from './refresh.ts';

const DMV = /^\s*SELECT\s+\*\s+FROM\s+\[?\$SYSTEM\]?\.\[?(\w+)\]?\s*$/i;

/** `\s` takes in a byte order mark. */
export const isJson = (text: string): boolean => /^\s*\{/.test(text);

export function tabular(model: string, server: Server): Engine<Database> {
  const bim = readJson(BIM, model, (cause) =>
    badInput(`The model cannot be read: ${cause} Give the text of a .bim of compatibility level 1200 or more.`),
  );
  const writes = ({ name, text }: XmlElement): boolean => name !== 'Statement' || isJson(text);
  return {
    writes,

    async execute(command, work) {
      if (command.name !== 'Statement') throw unsupported(`the ${command.name} command on a Tabular database`);
      if (writes(command)) return runTmsl(server, command.text, work).then(() => emptyResult());
      const database = lookUp(work.databases(), 'database', work.catalog ?? bim.name);
      const rowset = DMV.exec(command.text)?.[1];
      return rowset ? discover(server, rowset.toUpperCase(), {}, [database]) : runDax(command.text, database);
    },

    discover: (type, restrictions, databases) => discover(server, type, restrictions, databases),

    deploy: (work) =>
      work.transact(async (transaction) => {
        await transaction.lock(fold(bim.name), work.signal);
        const database = newDatabase(bim);
        for (const table of database.tables) checkTable(database, table, server.edition);
        transaction.drafts.set(fold(bim.name), database);
      }),

    processAll: (work) =>
      runOperations(server, [{ refresh: { type: 'full', objects: [{ database: bim.name }], overrides: [] } }], work),

    report(databases) {
      const tables = databases.flatMap((database) => database.tables.map((table) => [database, table] as const));
      return {
        partitions: tables.flatMap((each) => (isDimension(...each) ? [] : partitionStates(server, ...each))),
        dimensions: tables.flatMap((each) => (isDimension(...each) ? dimensionState(...each) : [])),
      };
    },
  };
}

function isDimension(database: Database, table: Table): boolean {
  const sides = listSides(database, table);
  return sides.includes('one') && !sides.includes('many');
}

function partitionStates(server: Server, database: Database, table: Table): PartitionState[] {
  const summed = database.tables.flatMap((home) =>
    home.measures.flatMap(({ name, expression }) => {
      const { table: over = home.name, column = '' } = readAggregate(expression) ?? {};
      const found = sameName(over, table.name) ? findNamed(table.columns, column) : undefined;
      return column && found?.type === 'data' ? [{ name, column: found.name }] : [];
    }),
  );
  const owed = owesCalculation(database, table);
  return table.partitions.map(({ name, source, data }) => ({
    database: database.name,
    cube: '',
    measureGroup: table.name,
    name,
    query: readQuery(server, database, source),
    processed: data !== undefined,
    rows: data?.rows ?? 0,
    sums: Object.fromEntries(summed.map((each) => [each.name, data?.sums.get(each.column) ?? 0])),
    indexed: data !== undefined && !owed,
    slice: null,
  }));
}

/** Empty for a source that a refresh would refuse. */
function readQuery({ warehouse }: Server, database: Database, source: Source): string {
  try {
    return buildRelation(warehouse.dialect, database, source).sql;
  } catch (error) {
    if (error instanceof ServerError) return '';
    throw error;
  }
}

function dimensionState(database: Database, { name, partitions, updates }: Table): DimensionState {
  const processed = partitions.every(({ data }) => data);
  return { database: database.name, name, processed, members: together(partitions).rows, updates };
}

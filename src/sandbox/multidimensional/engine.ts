import pLimit from 'p-limit';
import { badInput } from '../../common/failure.ts';
import { sameName } from '../../common/text.ts';
import { child, descendants, parseXml, type XmlElement } from '../../common/xml.ts';
import type { Server } from '../server.ts';
import type { DimensionState, Engine, PartitionState } from '../xmla/engine.ts';
import { DEFAULT_PARALLELISM, runCommand } from './commands.ts';
import { replace } from './define.ts';
import { discover } from './discover.ts';
import { runQuery } from './mdx.ts';
import { computeValue, listMeasures } from './measures.ts';
import { memberCount } from './members.ts';
import { type Node, reach, setting, under } from './objects.ts';
import { processObject } from './process.ts';
import { buildQuery } from './views.ts';

export function multidimensional(model: string, server: Server): Engine<Node> {
  const definition = readModel(model);
  const path = [{ kind: 'Database', id: setting(definition, 'ID') ?? setting(definition, 'Name') ?? '' }];
  return {
    writes: ({ name }) => name !== 'Statement',

    async execute(command, work) {
      if (command.name !== 'Statement') return runCommand(server, command, work);
      const database = work.databases().find(({ name }) => !work.catalog || sameName(name, work.catalog));
      return runQuery(command.text, database);
    },

    discover: (type, restrictions, databases) => discover(server, type, restrictions, databases),

    deploy: (work) =>
      work.transact(async (transaction) => {
        const job = { ...server, transaction, signal: work.signal, warnings: [] };
        await replace(job, undefined, definition, { expandFull: true, anyName: true });
      }),

    processAll: (work) =>
      work.transact(async (transaction) => {
        const job = { ...server, transaction, signal: work.signal, warnings: [] };
        const plain = { bindings: new Map(), errorConfiguration: undefined, affectedObjects: false };
        const database = (await reach(job, path))!;
        await processObject({ ...job, ...plain, limit: pLimit(DEFAULT_PARALLELISM) }, database, 'ProcessFull');
      }),

    report: (databases) => ({
      partitions: databases.flatMap(partitionStates),
      dimensions: databases.flatMap(dimensionStates),
    }),
  };
}

function readModel(text: string): XmlElement {
  const expected = 'Give the text of an .asdatabase, or of an .xmla script that creates a Multidimensional database.';
  let root: XmlElement;
  try {
    root = parseXml(text);
  } catch (error) {
    throw badInput(`The model is not XML: ${(error as Error).message} ${expected}`);
  }
  const database = root.name === 'Database' ? root : descendants(root, 'Database')[0];
  if (!database) throw badInput(`The model defines no database. ${expected}`);
  if (/^(InMemory|TabularMetadata)$/.test(setting(database, 'StorageEngineUsed') ?? '')) {
    throw badInput(`The model "${setting(database, 'Name')}" is Tabular. ${expected}`);
  }
  return database;
}

function partitionStates(database: Node): PartitionState[] {
  return under(database, 'Cube').flatMap((cube) =>
    under(cube, 'MeasureGroup').flatMap((group) => {
      const measures = listMeasures(group);
      return under(group, 'Partition').map(({ name, xml, facts }) => ({
        database: database.name,
        cube: cube.name,
        measureGroup: group.name,
        name,
        query: buildQuery(database, cube, group, child(xml, 'Source')),
        processed: facts !== undefined,
        rows: facts?.rows ?? 0,
        sums: Object.fromEntries(
          measures.map((each) => [each.name, computeValue(each, facts?.totals.get(each.id)) ?? 0]),
        ),
        indexed: facts?.indexed ?? false,
        slice: setting(xml, 'Slice') ?? null,
      }));
    }),
  );
}

function dimensionStates(database: Node): DimensionState[] {
  return under(database, 'Dimension').map(({ name, members, updates = 0 }) => ({
    database: database.name,
    name,
    processed: members !== undefined,
    members: members ? memberCount(members) : 0,
    updates,
  }));
}

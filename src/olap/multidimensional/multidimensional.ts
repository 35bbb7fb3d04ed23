import { ifPossible } from '../../common/classify.ts';
import { badInput, Failure } from '../../common/failure.ts';
import { findNamed, fold, groupLabel, suggest } from '../../common/text.ts';
import { element, writeXml } from '../../common/xml.ts';
import type { Group, Olap } from '../olap.ts';
import { sharedRead } from '../shared-read.ts';
import { type Catalog, discoverDefinition, findCatalog } from '../xmla/catalog.ts';
import type { XmlaClient } from '../xmla/client.ts';
import { beginSession } from '../xmla/session.ts';
import { buildBatch } from './batch.ts';
import { readMeasureGroup } from './group.ts';
import { readTotals, totalsQuery } from './mdx.ts';
import { type Database, readDatabase } from './model.ts';
import { countMembers, countStoredRows } from './statistics.ts';

const RIGHTS = 'Check that it is deployed, and that the account is an administrator of the database.';

export function multidimensional(client: XmlaClient, wanted: string, found: Catalog): Olap {
  // Only the first read trusts `found`: a deployment may give the database another ID.
  const unused = [found];
  const database = sharedRead(async (): Promise<Database> => {
    const catalog = unused.pop() ?? (await findCatalog(client, wanted));
    const restrictions = { DatabaseID: catalog.id, ObjectExpansion: 'ExpandFull' };
    const definition = await discoverDefinition(client, 'Database', restrictions);
    const read = definition && readDatabase(definition, catalog.edition);
    if (!read?.cubes.length) throw new Failure('Failed', `The server shows no cubes in "${catalog.name}". ${RIGHTS}`);
    return read;
  });

  /** Asks for one group by its remembered IDs. Gives `undefined` if they no longer lead to it. */
  async function readKnownGroup(cubeName: string, name: string): Promise<Group | undefined> {
    const { model, cubes } = await database.cached();
    const cube = findNamed(cubes, cubeName);
    const known = cube?.groups.get(fold(name));
    if (!cube || !known) return undefined;
    const restrictions = {
      DatabaseID: model.id,
      CubeID: cube.id,
      MeasureGroupID: known.id,
      ObjectExpansion: 'ExpandFull',
    };
    const definition = await ifPossible(discoverDefinition(client, 'MeasureGroup', restrictions));
    const group = definition && readMeasureGroup(definition, cube);
    return group?.name === known.name ? group : undefined;
  }

  async function resolveGroup(cubeName: string, name: string): Promise<Group> {
    const { model, cubes } = await database.fresh();
    const names = (items: { name: string }[]): string[] => items.map((each) => each.name);
    const cube = findNamed(cubes, cubeName);
    if (!cube) throw badInput(`Database "${model.name}" has no cube "${cubeName}". ${suggest(cubeName, names(cubes))}`);
    const group = cube.groups.get(fold(name));
    if (group) return group;
    const known = names(model.groups.filter((each) => each.cubeId === cube.id));
    throw badInput(`Cube "${cube.name}" has no measure group "${name}". ${suggest(name, known)}`);
  }

  const catalogName = async (): Promise<string> => (await database.cached()).model.name;

  return {
    readModel: async () => (await database.fresh()).model,
    knownModel: async () => (await database.cached()).model,

    async readGroup(cube, name) {
      const group = (await readKnownGroup(cube, name)) ?? (await resolveGroup(cube, name));
      // A real measure group has a measure and a partition, so these are hidden from the account. New partitions beside
      // hidden ones would double their rows.
      if (group.measures.length > 0 && group.partitions.length > 0) return group;
      throw new Failure('Failed', `The server shows nothing inside measure group ${groupLabel(group)}. ${RIGHTS}`);
    },

    openSession: async () => beginSession(client, await catalogName(), buildBatch),

    async totals(group, measures) {
      if (measures.length === 0) return [];
      const properties = { Catalog: await catalogName(), Format: 'Multidimensional' };
      const { result } = await client.execute(element('Statement', totalsQuery(group, measures)), { properties });
      return readTotals(result, measures);
    },

    countStoredRows: async (group, { name }) => countStoredRows(client, await catalogName(), group, name),
    countMembers: async ({ name }) => countMembers(client, await catalogName(), name),

    script(model, changes) {
      const batch = buildBatch(model, changes);
      return batch ? writeXml(batch, '') : '';
    },
  };
}

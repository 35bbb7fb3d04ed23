import { badInput } from '../../common/failure.ts';
import { findNamed, suggest } from '../../common/text.ts';
import { element, type XmlElement } from '../../common/xml.ts';
import { FIRST_TMSL_LEVEL, levelRefusal } from '../limits.ts';
import type { Changes, Model, Olap } from '../olap.ts';
import { sharedRead } from '../shared-read.ts';
import type { Catalog } from '../xmla/catalog.ts';
import type { XmlaClient } from '../xmla/client.ts';
import { readRows } from '../xmla/responses.ts';
import { beginSession } from '../xmla/session.ts';
import { findSums, readSums, sumsQuery } from './dax.ts';
import { buildModel } from './model.ts';
import { countRows, nothingShown, openRowsets, readDefinition } from './rowsets.ts';
import { buildSequence } from './sequence.ts';
import { ensureManageable } from './table.ts';

export function tabular(client: XmlaClient, { name: catalog, id, level, edition }: Catalog): Olap {
  if (level < FIRST_TMSL_LEVEL) throw levelRefusal(catalog, level);
  const rowsets = openRowsets(client, catalog);
  const database = sharedRead(async () => {
    const definition = await readDefinition(rowsets, catalog);
    return { definition, model: { ...buildModel(definition, edition), id } };
  });

  async function sumTotals(tableName: string, names: string[]): Promise<number[]> {
    if (names.length === 0) return [];
    const { definition } = await database.cached();
    const table = findNamed(definition.tables, tableName);
    const known = table ? findSums(table, definition) : [];
    const sums = names.map((name) => {
      const sum = findNamed(known, name);
      if (!sum) throw nothingShown(`no measure "${name}" for table "${tableName}"`);
      return sum;
    });
    const properties = { Catalog: catalog, Format: 'Tabular' };
    return readSums(
      readRows(await client.execute(element('Statement', sumsQuery(tableName, sums)), { properties })),
      sums,
    );
  }

  return {
    readModel: async () => (await database.fresh()).model,
    knownModel: async () => (await database.cached()).model,

    async readGroup(cube, name) {
      if (cube) throw badInput(`Database "${catalog}" is Tabular and has no cubes. Remove "cube" from "${name}".`);
      const { groups } = (await database.fresh()).model;
      const group = findNamed(groups, name);
      const names = groups.map((each) => each.name);
      if (!group) throw badInput(`Database "${catalog}" has no table "${name}". ${suggest(name, names)}`);
      ensureManageable(group);
      // A real table has a partition, so these are hidden from the account. New partitions beside hidden ones would
      // double their rows.
      if (group.partitions.length === 0) throw nothingShown(`no partitions in table "${group.name}"`);
      return group;
    },

    openSession: () => beginSession(client, catalog, buildStatement),

    async totals(group, measures) {
      const summed = measures.filter(({ aggregate }) => aggregate !== 'Rows');
      const rows = summed.length < measures.length ? await countRows(rowsets, group.name) : 0;
      const sums = await sumTotals(
        group.name,
        summed.map(({ name }) => name),
      );
      return measures.map((measure) => sums[summed.indexOf(measure)] ?? rows);
    },

    countStoredRows: (group, { name }) => countRows(rowsets, group.name, name),
    countMembers: ({ name }) => countRows(rowsets, name),

    script: (model, changes) => JSON.stringify(buildSequence(model, changes), undefined, 2) ?? '',
  };
}

function buildStatement(model: Model, changes: Changes): XmlElement | undefined {
  const sequence = buildSequence(model, changes);
  return sequence && element('Statement', JSON.stringify(sequence));
}

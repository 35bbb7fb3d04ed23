import { badInput } from '../../common/failure.ts';
import { findNamed, suggest } from '../../common/text.ts';
import { element, type XmlElement } from '../../common/xml.ts';
import type { Changes, Model, Olap } from '../olap.ts';
import { sharedRead } from '../shared-read.ts';
import type { Catalog } from '../xmla/catalog.ts';
import type { XmlaClient } from '../xmla/client.ts';
import { rowsOf } from '../xmla/responses.ts';
import { beginSession } from '../xmla/session.ts';
import { readSums, sumsOf, sumsQuery } from './dax.ts';
import { FIRST_TMSL_LEVEL, levelRefusal } from './definition.ts';
import { modelOf } from './model.ts';
import { countRows, nothingShown, readDefinition, rowsetsOf } from './rowsets.ts';
import { sequenceOf } from './sequence.ts';
import { ensureManageable } from './table.ts';

export function tabular(client: XmlaClient, { name: catalog, id, level, edition }: Catalog): Olap {
  if (level < FIRST_TMSL_LEVEL) throw levelRefusal(catalog, level);
  const rowsets = rowsetsOf(client, catalog);
  const database = sharedRead(async () => {
    const definition = await readDefinition(rowsets, catalog);
    return { definition, model: { ...modelOf(definition, edition), id } };
  });

  async function sumTotals(tableName: string, names: string[]): Promise<number[]> {
    if (names.length === 0) return [];
    const { definition } = await database.cached();
    const table = findNamed(definition.tables, tableName);
    const known = table ? sumsOf(table, definition) : [];
    const sums = names.map((name) => {
      const sum = findNamed(known, name);
      if (!sum) throw nothingShown(`no measure "${name}" for table "${tableName}"`);
      return sum;
    });
    const properties = { Catalog: catalog, Format: 'Tabular' };
    return readSums(
      rowsOf(await client.execute(element('Statement', sumsQuery(tableName, sums)), { properties })),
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
      // Every table has a partition. Partitions made beside hidden ones would double their rows.
      if (group.partitions.length === 0) throw nothingShown(`no partitions in table "${group.name}"`);
      return group;
    },

    openSession: () => beginSession(client, catalog, statementOf),

    async totals(group, measures) {
      const summed = measures.filter(({ aggregate }) => aggregate !== 'Rows');
      const rows = summed.length < measures.length ? await countRows(rowsets, group.name) : 0;
      const sums = await sumTotals(
        group.name,
        summed.map(({ name }) => name),
      );
      return measures.map((measure) => sums[summed.indexOf(measure)] ?? rows);
    },

    script: (model, changes) => JSON.stringify(sequenceOf(model, changes), undefined, 2) ?? '',
  };
}

function statementOf(model: Model, changes: Changes): XmlElement | undefined {
  const sequence = sequenceOf(model, changes);
  return sequence && element('Statement', JSON.stringify(sequence));
}

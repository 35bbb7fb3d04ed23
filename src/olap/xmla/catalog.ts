import { ifPossible } from '../../common/classify.ts';
import { badInput } from '../../common/failure.ts';
import { findNamed, suggest } from '../../common/text.ts';
import { child, childElements, readText, type XmlElement } from '../../common/xml.ts';
import type { XmlaClient } from './client.ts';
import type { Values } from './envelope.ts';

export interface Named {
  id: string;
  name: string;
}

export interface Catalog extends Named {
  tabular: boolean;
  level: number;
  edition: string;
}

/** Multidimensional databases stop at level 1100. */
const FIRST_TABULAR_LEVEL = 1103;

export function identify(node: XmlElement): Named {
  const name = readText(node, 'Name') ?? '';
  return { id: readText(node, 'ID') ?? name, name };
}

/** An object's definition. Too few rights give `undefined`, just as a missing object may. */
export async function discoverDefinition(
  client: XmlaClient,
  type: 'Server' | 'Database' | 'MeasureGroup',
  restrictions: Values,
): Promise<XmlElement | undefined> {
  const [row] = await client.discover('DISCOVER_XML_METADATA', restrictions);
  return child(row, 'METADATA', type);
}

/** By name or ID. */
export async function findCatalog(client: XmlaClient, wanted: string): Promise<Catalog> {
  const rows = await client.discover('DBSCHEMA_CATALOGS');
  const server = await ifPossible(discoverDefinition(client, 'Server', { ObjectExpansion: 'ExpandObject' }));
  const stubs = childElements(server, 'Databases').map(identify);
  const catalogs = rows.map((row): Catalog => {
    const name = readText(row, 'CATALOG_NAME') ?? '';
    const number = (column: string): number => Number(readText(row, column) ?? 0);
    return {
      name,
      // Older servers have no such column.
      id: readText(row, 'DATABASE_ID') || (findNamed(stubs, name)?.id ?? name),
      tabular: number('TYPE') !== 0 || number('COMPATIBILITY_LEVEL') >= FIRST_TABULAR_LEVEL,
      level: number('COMPATIBILITY_LEVEL'),
      edition: readText(server, 'Edition') ?? '',
    };
  });
  const catalog = findNamed(catalogs, wanted);
  if (catalog) return catalog;
  const known = catalogs.map((each) => each.name);
  throw badInput(`The server has no database "${wanted}" that this account may see. ${suggest(wanted, known)}`);
}

import { sameName } from '../../common/text.ts';
import { element, fields, type XmlElement } from '../../common/xml.ts';
import { ENGINE, XMLA } from '../namespaces.ts';
import { CATALOG_COLUMNS, serverProperties, type Server } from '../server.ts';
import { unsupported } from '../xmla/errors.ts';
import { dataResult, rowset, type Values } from '../xmla/soap.ts';
import { lookUp, type Database } from './objects.ts';
import { ROWSETS } from './rowsets.ts';

const TABULAR = 3;

export function discover(server: Server, type: string, restrictions: Values, databases: Database[]): XmlElement {
  if (type === 'DISCOVER_XML_METADATA') return metadata(server, restrictions, databases);
  if (type === 'DBSCHEMA_CATALOGS') {
    const rows = databases.map((each) => [each.name, each.modified, each.compatibilityLevel, TABULAR, each.id]);
    return rowset(CATALOG_COLUMNS, rows, restrictions);
  }
  if (!Object.hasOwn(ROWSETS, type)) throw unsupported(`the ${type} rowset`);
  const { DatabaseName, ...others } = restrictions;
  const rows = databases
    .filter(({ name }) => DatabaseName === undefined || sameName(name, DatabaseName))
    .flatMap((database) => ROWSETS[type]!.rows(database, server.switches));
  return rowset(ROWSETS[type]!.columns, rows, others);
}

/** From level 1200, ASSL describes nothing below a database. */
function metadata({ edition }: Server, { DatabaseID }: Values, databases: Database[]): XmlElement {
  const describe = ({ name, id, compatibilityLevel }: Database): XmlElement =>
    element(
      'Database',
      fields({ Name: name, ID: id, CompatibilityLevel: compatibilityLevel, StorageEngineUsed: 'TabularMetadata' }),
    );
  const object = DatabaseID
    ? describe(lookUp(databases, 'database', DatabaseID))
    : element('Server', [...serverProperties(edition), element('ServerMode', 'Tabular')]);
  const declared = { xmlns: ENGINE, 'xmlns:xars': `${XMLA}:rowset` };
  return dataResult('rowset', [element('row', [element('xars:METADATA', [object], declared)])]);
}

import { element, fields, type XmlElement } from '../../common/xml.ts';
import { ENGINE, XMLA } from '../namespaces.ts';
import { CATALOG_COLUMNS, NEVER, type Server, serverProperties } from '../server.ts';
import { unsupported } from '../xmla/errors.ts';
import { dataResult, rowset, type Values } from '../xmla/soap.ts';
import { readStorageMode } from './define.ts';
import { oneOf } from './grammar.ts';
import { CHILD_KINDS, missing, type Node, readPath, setting, slot, under } from './objects.ts';
import { dimensionStatistics, partitionStatistics } from './statistics.ts';

const EXPANSIONS = ['ReferenceOnly', 'ObjectProperties', 'ExpandObject', 'ExpandFull'] as const;
type Expansion = (typeof EXPANSIONS)[number] | 'Stub';
const BELOW: Partial<Record<Expansion, Expansion>> = {
  ReferenceOnly: 'ReferenceOnly',
  ExpandObject: 'Stub',
  ExpandFull: 'ExpandFull',
};

export function discover(server: Server, type: string, restrictions: Values, databases: Node[]): XmlElement {
  if (type === 'DISCOVER_XML_METADATA') return metadata(server, restrictions, databases);
  if (type === 'DISCOVER_PARTITION_STAT') return partitionStatistics(restrictions, databases);
  if (type === 'DISCOVER_DIMENSION_STAT') return dimensionStatistics(restrictions, databases);
  if (type !== 'DBSCHEMA_CATALOGS') throw unsupported(`the ${type} rowset`);
  const rows = databases.map(({ name, altered, xml, id }) => [
    name,
    altered,
    setting(xml, 'CompatibilityLevel') ?? 1100,
    0,
    id,
  ]);
  return rowset(CATALOG_COLUMNS, rows, restrictions);
}

function metadata({ edition, switches }: Server, restrictions: Values, databases: Node[]): XmlElement {
  const { ObjectExpansion = 'ExpandFull', ...ids } = restrictions;
  const expansion = oneOf('ObjectExpansion', ObjectExpansion, EXPANSIONS);
  // As on the server, prefixes are declared far above the objects that use them.
  const declared: Record<string, string> = { xmlns: ENGINE, 'xmlns:xars': `${XMLA}:rowset` };

  function render(node: Node, database: Node, depth: Expansion): XmlElement {
    const attributes = Object.fromEntries(
      Object.entries(node.xml.attributes).filter(([key]) => !key.startsWith('xmlns')),
    );
    for (const [key, uri] of Object.entries(node.xml.scope)) {
      if (key !== 'xmlns' && (declared[key] ??= uri) !== uri) attributes[key] = uri;
    }
    const state = describeState(node);
    const stamp = switches.stampsMoveWithDatabase ? database.stamp : lastProcessed(node);
    const own = fields({
      Name: node.name,
      ID: node.id,
      CreatedTimestamp: node.created,
      LastSchemaUpdate: node.altered,
      LastProcessed: state && ((state !== 'Unprocessed' && stamp) || NEVER),
    });
    const whole = depth !== 'Stub' && depth !== 'ReferenceOnly';
    const status = { State: state, CurrentStorageMode: node.kind === 'Partition' ? readStorageMode(node) : undefined };
    const below = BELOW[depth];
    const collections = (below ? (CHILD_KINDS[node.kind] ?? []) : []).map((kind) => {
      const members = under(node, kind).map((each) => render(each, database, below!));
      return members.length > 0 && element(`${kind}s`, members);
    });
    return element(
      node.kind,
      [...own, ...(whole ? [...fields(status), ...node.xml.children] : []), ...collections],
      attributes,
    );
  }

  const trail: Node[] = [];
  for (const step of readPath(ids)) {
    const parent = trail.at(-1);
    const node = parent ? parent.children.get(slot(step)) : databases.find((each) => slot(each) === slot(step));
    if (!node) throw missing(step, parent);
    trail.push(node);
  }
  const below = BELOW[expansion];
  const object = trail[0]
    ? render(trail.at(-1)!, trail[0], expansion)
    : element('Server', [
        ...serverProperties(edition),
        below &&
          element(
            'Databases',
            databases.map((each) => render(each, each, below)),
          ),
      ]);
  return dataResult('rowset', [element('row', [element('xars:METADATA', [object], declared)])]);
}

/** Gives `undefined` for objects that hold no data. */
function describeState(node: Node): string | undefined {
  if (node.kind === 'Partition' || node.kind === 'Dimension')
    return (node.facts ?? node.members) ? 'Processed' : 'Unprocessed';
  if (!CHILD_KINDS[node.kind]) return undefined;
  const states = new Set([...node.children.values()].map(describeState).filter(Boolean));
  if (node.kind === 'Database' && states.size > 1) return 'Processed';
  return states.size > 1 ? 'PartiallyProcessed' : ([...states][0] ?? 'Unprocessed');
}

function lastProcessed(node: Node): string {
  return node.stamp ?? [...node.children.values()].map(lastProcessed).reduce((a, b) => (a > b ? a : b), '');
}

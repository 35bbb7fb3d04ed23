import { groupBy, unique } from '../../common/collections.ts';
import { fold } from '../../common/text.ts';
import { child, childElements, type XmlElement } from '../../common/xml.ts';
import type { ColumnKind } from '../../warehouse/db.ts';
import { keyText, readSource, type SourceColumn, writeKey } from '../source.ts';
import type { Attribute, KeyLiterals, Members } from './contents.ts';
import { KeyErrors } from './key-errors.ts';
import { findDatabase, type Job, type Place, setting } from './objects.ts';
import { type Item, readKeyItems, tableIn, viewBehind } from './views.ts';

export const attributeId = (attribute: XmlElement): string =>
  fold(setting(attribute, 'ID') ?? setting(attribute, 'Name') ?? '');

export function keyParts(items: Item[], values: unknown[]): string[] {
  return items.map((item, i) =>
    values[i] == null && item.nullProcessing !== 'Preserve' ? item.blank : keyText(values[i]),
  );
}

/** Reads each of the dimension's tables once. */
export async function readMembers(job: Job, place: Place, configuration: XmlElement | undefined): Promise<Members> {
  const { xml, name } = place.node;
  const view = viewBehind(findDatabase(place).node, place.node);
  const definitions = childElements(xml, 'Attributes');
  const key = definitions.find((each) => setting(each, 'Usage') === 'Key');
  const members: Members = { attributes: new Map(), keyAttribute: key ? attributeId(key) : '' };
  const errors = new KeyErrors(configuration ?? child(xml, 'ErrorConfiguration'), job.warnings);
  const bound = definitions.flatMap((each) => {
    const items = readKeyItems(view, each);
    return items ? [{ id: attributeId(each), items }] : [];
  });

  for (const [tableId, attributes] of groupBy(bound, ({ items }) => items[0]!.tableId)) {
    const names = unique(attributes.flatMap(({ items }) => items.map(({ column }) => column)));
    let kinds: ColumnKind[] = [];
    const rows = await readSource(job.warehouse, job.signal, tableIn(view, tableId).query, (from, column) => {
      kinds = names.map((each) => column(each).kind);
      return `SELECT DISTINCT ${names.map((each, i) => `${column(each).sql} AS c${i}`).join(', ')} FROM ${from}`;
    });
    const siblings = attributes.map(({ id }) => id);
    const readers = attributes.map(({ id, items }) => {
      const positions = items.map(({ column }) => names.indexOf(column));
      const attribute: Attribute = { siblings, members: new Map(), kind: items[1] ? undefined : kinds[positions[0]!] };
      members.attributes.set(id, attribute);
      return { id, items, attribute, aliases: positions.map((at) => `c${at}`) };
    });
    for (const row of rows) {
      const parts = readers.map(({ items, aliases }) =>
        keyParts(
          items,
          aliases.map((alias) => row[alias]),
        ),
      );
      const keys = parts.map(writeKey);
      readers.forEach(({ id, items, attribute }, i) => {
        const first = attribute.members.get(keys[i]!);
        // Which duplicate wins must not depend on the order of the rows, or an update would see members move.
        if (!first || (id === members.keyAttribute && writeKey(keys) < writeKey(first)))
          attribute.members.set(keys[i]!, keys);
        if (first && id === members.keyAttribute) errors.report('KeyDuplicate', items, parts[i]!, name, 1);
      });
    }
  }
  return members;
}

export function memberCount({ attributes, keyAttribute }: Members): number {
  return attributes.get(keyAttribute)?.members.size ?? 0;
}

/** Whether a member has gone, or has moved to another parent. Additions disturb nothing. */
export function disturbs(old: Members, fresh: Members): boolean {
  return [...old.attributes].some(([id, { members }]) => {
    const now = fresh.attributes.get(id)?.members;
    for (const [key, keys] of members) {
      const found = now?.get(key);
      if (!found || (id === old.keyAttribute && writeKey(found) !== writeKey(keys))) return true;
    }
    return false;
  });
}

/** The old members as they were, and the new ones. */
export function withAdded(old: Members, fresh: Members): Members {
  const attributes = [...fresh.attributes].map(([id, attribute]): [string, Attribute] => [
    id,
    {
      ...attribute,
      literals: undefined,
      members: new Map([...attribute.members, ...(old.attributes.get(id)?.members ?? [])]),
    },
  ]);
  return { ...fresh, attributes: new Map(attributes) };
}

/** Longer conditions cost the warehouse more than sending the keys does. */
const MOST_RANGES = 50;
const MOST_LISTED = 1000;

function buildLiterals({ kind, members }: Attribute): KeyLiterals {
  const keys = [...members.keys()];
  if (kind === 'text') return { ranges: [], listed: keys.map((key) => `'${key.replaceAll("'", "''")}'`) };
  const runs: [number, number][] = [];
  for (const n of Float64Array.from(keys.map(Number).filter(Number.isSafeInteger)).sort()) {
    if (runs.at(-1)?.[1] === n - 1) runs.at(-1)![1] = n;
    else runs.push([n, n]);
  }
  runs.sort((a, b) => b[1] - b[0] - (a[1] - a[0]));
  const ranges = runs.slice(0, MOST_RANGES).filter(([from, to]) => to > from);
  const rest = runs.slice(ranges.length, MOST_LISTED);
  return {
    ranges,
    listed: rest.flatMap(([from, to]) => Array.from({ length: to - from + 1 }, (_, i) => `${from + i}`)),
  };
}

/**
 * A condition that holds only for keys of members, so that the warehouse need not send those. It may miss some, which
 * are then looked up here.
 */
export function knownKeys(
  attribute: Attribute,
  { sql: column, kind }: SourceColumn,
  unicode: string,
): string | undefined {
  if (kind !== attribute.kind || (kind !== 'integer' && kind !== 'text')) return undefined;
  const { ranges, listed } = (attribute.literals ??= buildLiterals(attribute));
  const some = listed.slice(0, MOST_LISTED);
  const tests = ranges.map(([from, to]) => `${column} BETWEEN ${from} AND ${to}`);
  if (some.length > 0 && kind === 'integer') tests.push(`${column} IN (${some.join(', ')})`);
  if (some.length > 0 && kind === 'text')
    tests.push(`LOWER(${column}) IN (${some.map((each) => unicode + each).join(', ')})`);
  return tests.join(' OR ') || undefined;
}

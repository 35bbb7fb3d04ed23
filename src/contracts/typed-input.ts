// What people type into the Temporal UI, checked before any workflow relies on it.
import { badInput } from '../common/failure.ts';
import { clip, fold, suggest } from '../common/text.ts';
import type { PassInput } from './passes.ts';
import { MOST_NAME_LENGTH, type ProcessRequest, type ReprocessInput, toProcessRequest } from './requests.ts';

type Reader = (value: unknown, key: string) => unknown;

const shown = (value: unknown): string => clip(JSON.stringify(value) ?? 'nothing', 80);

const text: Reader = (value, key) => {
  const typed = typeof value === 'number' ? String(value) : value;
  if (typeof typed === 'string' && typed.length <= MOST_NAME_LENGTH && !typed.includes('\0'))
    return typed.trim() || undefined;
  throw badInput(`${key} is ${shown(value)}. Expected text of up to ${MOST_NAME_LENGTH} characters.`);
};

const flag: Reader = (value, key) => {
  if (typeof value === 'boolean') return value;
  throw badInput(`${key} is ${shown(value)}. Expected true or false, without quotes.`);
};

const texts: Reader = (value, key) => {
  const items = [value].flat().map((item) => text(item, key));
  if (items.length > 0 && items.every(Boolean)) return items;
  throw badInput(`${key} is ${shown(value)}. Name at least one, or leave it out for all.`);
};

function read<Input>(typed: unknown, readers: Record<keyof Input & string, Reader>, example: string): Input {
  if (typeof typed !== 'object' || typed === null || Array.isArray(typed)) {
    throw badInput(`The input is ${shown(typed)}. Expected an object such as ${example}.`);
  }
  const keys = Object.keys(readers) as (keyof Input & string)[];
  const entries = Object.entries(typed).flatMap(([name, value]) => {
    const key = keys.find((each) => fold(each) === fold(name));
    if (!key) throw badInput(`The input has an unknown key ${shown(name)}. ${suggest(clip(name, 80), keys)}`);
    return value === null ? [] : [[key, readers[key](value, key)]];
  });
  return Object.fromEntries(entries) as Input;
}

export function readPassInput(typed: unknown): PassInput {
  const readers = { database: text, cube: text, measureGroups: texts, asOf: text, audit: flag, confirmDrop: flag };
  return read<PassInput>(typed || {}, readers, '{"measureGroups": ["Orders"]}, or nothing');
}

export function readReprocess(typed: unknown): ProcessRequest {
  const example = '{"measureGroup": "Orders", "from": "2026-01-01", "to": "2026-01-31"}';
  const readers = { measureGroup: text, cube: text, from: text, to: text, partition: text, id: text };
  const input = read<ReprocessInput>(typeof typed === 'string' ? { measureGroup: typed } : typed, readers, example);
  if (!input.measureGroup) throw badInput(`The input names no measureGroup. Expected an object such as ${example}.`);
  return toProcessRequest(input);
}

/** A caller that waits for an answer can be told that a part of its input would be lost, and the whole group rebuilt. */
export function ensureWholeReprocess([typed, ...more]: unknown[]): void {
  if (more.length > 0)
    throw badInput('"reprocess" takes one input. Put the measure group and its dates in one object.');
  const { from, to, objectType } = readReprocess(typed);
  const [blank] =
    Object.entries(typed as object).find(([, value]) => typeof typed !== 'string' && String(value).trim() === '') ?? [];
  if (blank) throw badInput(`The value for ${blank} is empty. Give one, or leave the key out.`);
  if (objectType === 'partition' && (from ?? to)) {
    throw badInput('A date range does not apply to a partition. Give one or the other.');
  }
}

export function readProcessRequest(typed: unknown): ProcessRequest {
  const example = '{"objectType": "cube", "objectName": "Sales"}';
  const names = { objectType: text, objectName: text, database: text, cube: text, measureGroup: text };
  const request = read<ProcessRequest>(typed, { ...names, processType: text, from: text, to: text, id: text }, example);
  if (request.objectType && request.objectName) return request;
  throw badInput(`The input lacks objectType or objectName. Expected an object such as ${example}.`);
}

/** A keeper has one database, so a name given to `pause` must not seem to narrow it. */
export function readNoInput(typed: unknown, name: string): void {
  if (typed == null || typed === '' || shown(typed) === '{}') return;
  throw badInput(`The input is ${shown(typed)}. "${name}" takes none, and applies to the keeper's whole database.`);
}

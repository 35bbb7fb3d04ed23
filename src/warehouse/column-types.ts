import type { Column, ColumnKind } from './db.ts';

const KINDS: [ColumnKind, RegExp][] = [
  ['integer', /^(u?(tiny|small|big|huge)?int(eger)?|int[248])$/],
  ['decimal', /^(decimal|numeric|money|smallmoney)$/],
  ['float', /^(float[48]?|real|double)$/],
  ['text', /^(n?(var)?char|n?text|bpchar|sysname)$/],
  ['boolean', /^(bit|bool(ean)?)$/],
  ['date', /^date$/],
  ['datetime', /^(datetime2?|smalldatetime|timestamp(_[mn]?s)?)$/],
  ['datetimeoffset', /^(datetimeoffset|timestamptz|timestamp with time zone)$/],
  ['binary', /^((var)?binary|image|rowversion|bytea|blob)$/],
];

/** From any warehouse's name for a type, with or without its size. */
export function classifyColumn(name: string, typeName: string): Column {
  const type = typeName.toLowerCase();
  const bare = type.replace(/\(.*\)/, '');
  return { name, type, kind: KINDS.find(([, pattern]) => pattern.test(bare))?.[0] ?? 'other' };
}

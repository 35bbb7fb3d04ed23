import { expect, test } from 'vitest';
import { NO_TALLY } from '../../src/contracts/passes.ts';
import { DATABASE_STATE } from '../../src/ledger/formats/database-state.ts';
import { readDocument, writeDocument } from '../../src/ledger/formats/documents.ts';
import { GROUP_LEDGER } from '../../src/ledger/formats/group-ledger.ts';
import { GROUP_SETTINGS } from '../../src/ledger/formats/settings.ts';
import { newDatabaseState } from '../../src/planning/database-state.ts';

const CONTENTS = { rows: 1, checksum: '7', appends: 0, appendedRows: 0 };
const RANGE = { name: 'A', from: 0, to: 1 };

test('a ledger of format 1 is read without its special strings', () => {
  const mark = { ...RANGE, axis: 'sold_at', layout: 'day', label: 'A' };
  const put = { mark, query: 'q', contents: CONTENTS, method: 'append', reason: 'staged rows' };
  const stored = {
    records: ['2026-01-01', 'reloaded', 'missing', null].map((stamp) => ({ ...RANGE, ...CONTENTS, stamp })),
    units: [{ id: '1.0', puts: [put], drops: [], alone: false, sent: true, failure: 'not tried', untried: true }],
    tally: NO_TALLY,
    auditCursor: 0,
    unverified: [],
    difference: '5',
  };
  const { records, changeSets, difference } = readDocument(GROUP_LEDGER, JSON.stringify(stored), 'a group');
  expect(records.map(({ superseded }) => superseded)).toEqual([undefined, true, true, undefined]);
  expect(changeSets).toMatchObject([{ sent: true, untried: true, failure: undefined }]);
  expect(changeSets[0].puts[0].tag).toEqual({ ...RANGE, keyId: 'sold_at', layout: 'day', label: 'A' });
  expect(difference).toEqual({ message: expect.any(String) });
});

test("a database's state of format 1 keeps what it had learned and what was requested", () => {
  const stored = {
    quirks: { noMerge: true },
    fingerprints: { Product: 'abc' },
    ordered: { Product: 'Full' },
    reindex: ['Sales/Orders'],
    commits: 0,
    dimensionsDone: [],
    dimensionsFailed: { ' indexes': 'No room.', Date: 'No key.' },
  };
  expect(readDocument(DATABASE_STATE, JSON.stringify(stored), 'Shop')).toEqual({
    ...newDatabaseState(),
    behaviours: { noMerge: true },
    fingerprints: { Product: 'abc' },
    requestedTypes: { Product: 'Full' },
    reindex: ['Sales/Orders'],
    dimensionsFailed: { Date: 'No key.' },
    indexesFailed: 'No room.',
  });
});

test('settings come back in the order that they were stored in, which their digest depends on', () => {
  const settings = {
    adopts: [],
    verify: true,
    ignores: [],
    replaces: [],
    partitions: { kind: 'single' },
    timeZone: 'UTC',
  };
  for (const text of [JSON.stringify(settings), writeDocument(settings)]) {
    expect(JSON.stringify(readDocument(GROUP_SETTINGS, text, 'Orders'))).toBe(JSON.stringify(settings));
  }
});

test.each([
  ['{"format": 2, "behaviours": {}', /JSON/],
  [writeDocument({ ...newDatabaseState(), commits: 'two' }), /commits: .*number/],
  [JSON.stringify({ ...newDatabaseState(), format: 3 }), /format 3/],
])('a damaged or later document is refused, with its place and its fault', (text, fault) => {
  const read = () => readDocument(DATABASE_STATE, text, 'database "Shop"');
  expect(read).toThrow('cubekeeper.database_ledger.state of database "Shop" cannot be read');
  expect(read).toThrow(fault);
});

import { describe, expect, it } from 'vitest';
import * as mock from './mock-server.ts';
import { element } from '../../src/common/xml.ts';
import { Refusal } from '../../src/olap/olap.ts';
import { parseEndpoint } from '../../src/olap/transports/endpoint.ts';
import { httpTransport } from '../../src/olap/transports/http.ts';
import { xmlaClient } from '../../src/olap/xmla/client.ts';
import { error, EXCEPTION, executed, fault, messages, results, root, warning } from './mock-server.ts';

async function clientOf(body: string, status = 200) {
  const { url } = await mock.mockServer((_, response) => void response.writeHead(status).end(body));
  return xmlaClient(httpTransport(parseEndpoint({ url, auth: 'anonymous' })));
}
const answerTo = async (body: string, status?: number) => (await clientOf(body, status)).execute(element('Statement'));

async function refusalIn(body: string, status?: number): Promise<Refusal> {
  const thrown = await answerTo(body, status).catch((failure) => failure);
  expect(thrown).toBeInstanceOf(Refusal);
  return thrown;
}
const failing = (...each: string[]): string => executed(root(EXCEPTION + messages(...each)));

const LOCKED = error(3239837705, 'The operation was cancelled because of locking conflicts.');

describe('errors', () => {
  it.each([200, 500])('reads a fault sent with status %i', async (status) => {
    const refusal = await refusalIn(fault('Outer', error(3239313970, 'No such cube.')), status);
    expect(refusal).toMatchObject({ kind: 'Failed', ground: 'other', message: 'No such cube.' });
  });

  it('falls back on the fault string', async () => {
    expect((await refusalIn(fault('Bad request.'))).message).toBe('Bad request.');
  });

  it.each([
    ['after the data', executed(root(`<row><A>1</A></row>${messages(LOCKED)}`, 'rowset'))],
    ['in the second result of a Batch', executed(results(root(), root(EXCEPTION + messages(LOCKED))))],
  ])('finds an error %s, and retries a lock', async (_, body) => {
    expect(await refusalIn(body)).toMatchObject({ kind: 'Busy', ground: 'lock', transient: true });
  });

  it('finds an error in a cell', async () => {
    const cell =
      '<Cell><Value><Error><ErrorCode>1</ErrorCode><Description>Overflow.</Description></Error></Value></Cell>';
    expect((await refusalIn(executed(root(`<CellData>${cell}</CellData>`, 'mddataset')))).message).toBe('Overflow.');
  });

  it('fails on an exception that gives no reason', async () => {
    expect((await refusalIn(executed(root(EXCEPTION)))).ground).toBe('other');
  });

  it('knows a lock by its code, signed or not, in any language', async () => {
    for (const code of [3239837705, 3239837705 | 0]) {
      const refusal = await refusalIn(failing(error(code, 'Der Vorgang wurde wegen Sperrkonflikten abgebrochen.')));
      expect(refusal.ground).toBe('lock');
    }
  });

  it.each([
    [
      'OLE DB error: OLE DB or ODBC error: Operation canceled; HY008.',
      'OLE DB or ODBC error: Query timeout expired; HYT00.',
    ],
    ["Erreur OLE DB : l'opération est annulée; HY008.", "Erreur OLE DB : délai d'attente; HYT00. L'appel a échoué."],
    ['OLE DB-Fehler: Vorgang abgebrochen; HY008.', 'OLE DB- oder ODBC-Fehler: Abfragetimeout abgelaufen; HYT00.'],
  ])('leads with the time-out that caused 40 times "%s"', async (cancelled, timedOut) => {
    const errors = Array.from({ length: 40 }, (_, i) => error(0xc1210003, `${cancelled} Partition ${i}.`));
    const refusal = await refusalIn(failing(...errors.toSpliced(16, 0, error(0xc1210003, timedOut))));
    expect(refusal).toMatchObject({ kind: 'Busy', ground: 'source', message: timedOut });
  });

  it('keeps a flood of long errors within 2 KiB', async () => {
    const errors = Array.from({ length: 200 }, (_, i) => error(1, `${i} ${'処理エラー'.repeat(400)}`));
    const { message } = await refusalIn(failing(...errors));
    expect(message).toMatch(/^0 処理.*197 more messages/);
    expect(Buffer.byteLength(message)).toBeLessThan(2048);
  });

  it('does not retry a syntax error at the source', async () => {
    const refusal = await refusalIn(failing(error(0xc1210003, 'OLE DB or ODBC error: Incorrect syntax; 42000.')));
    expect(refusal).toMatchObject({ kind: 'Failed', ground: 'source' });
  });

  it('names the table, column and value of a missing key', async () => {
    const missing = "The attribute key cannot be found when processing: Table: 'Orders', Column: 'User', Value: '7'.";
    const refusal = await refusalIn(failing(error(1, 'The error limit was reached.'), warning(0x411f0001, missing)));
    expect(refusal).toMatchObject({ kind: 'Failed', ground: 'key' });
    expect(refusal.message.startsWith(missing)).toBe(true);
  });

  it.each(['Deadlocks', 'HYT00', 'OLE DB or ODBC'])("draws nothing from an object's name, '%s'", async (name) => {
    const refusal = await refusalIn(failing(error(1, `The cube '${name}' could not be saved.`)));
    expect(refusal).toMatchObject({ kind: 'Failed', ground: 'other' });
  });

  it('does not mistake an annotation for an error', async () => {
    const annotated = '<Database><Annotation><Value><Error>note</Error></Value></Annotation></Database>';
    const client = await clientOf(mock.metadata(annotated));
    expect(await client.discover('DISCOVER_XML_METADATA')).toHaveLength(1);
  });
});

describe('warnings', () => {
  const logged = warning(1092354050, 'Operation completed with 17 problems logged.');

  it.each([
    ['alone', messages(logged, logged)],
    ['beside an Exception element', EXCEPTION + messages(logged)],
  ])('are a success %s, and are reported once', async (_, content) => {
    expect((await answerTo(executed(root(content)))).warnings).toEqual([
      'Operation completed with 17 problems logged.',
    ]);
  });

  it('do not excuse an exception unless they say that the command completed', async () => {
    expect((await refusalIn(failing(warning(1, 'A member was moved.')))).message).toContain('A member was moved.');
  });

  it("do not excuse another result's exception", async () => {
    expect((await refusalIn(executed(results(root(messages(logged)), root(EXCEPTION))))).kind).toBe('Failed');
  });
});

import { expect, test } from 'vitest';
import {
  add,
  alter,
  batch,
  bindings,
  create,
  DATABASE,
  day,
  drop,
  GROUP,
  merge,
  MODEL,
  openShop,
  process,
  ref,
  source,
} from './shop.ts';

test('a merge adds up, deletes its source and keeps the old query', async () => {
  const { send, rows, partition } = await openShop();
  await send(merge('Two', 'One'));
  expect(rows()).toEqual({ One: 5 });
  expect(partition('One')).toMatchObject({ query: day(1), sums: { Amount: 105, Least: 5, Products: 3 } });
  expect((await send(merge('Two', 'One'))).errors).toMatch(/does not exist/);
  await send(process(ref('One'), 'Full'));
  expect(rows()).toEqual({ One: 3 });
});

test.each([
  [merge('One', 'One'), /named twice/],
  [batch(create('New', day(3)), merge('New', 'One')), /not processed/],
  [
    batch(alter('Two', day(2), '<StorageMode>Holap</StorageMode>'), process(ref('Two'), 'Full'), merge('Two', 'One')),
    /storage mode/,
  ],
  [batch(add('One', day(3))), /Put them on the Batch/],
  [batch(bindings('One', day(3)), bindings('Two', day(3))), /Bindings element .* cannot appear/],
  [batch(`<Parallel>${drop(ref('One'))}</Parallel>`), /Delete element .* cannot appear/],
  [batch('<Statement/>'), /cannot appear under Batch/],
  [create('one', day(3)), /ID of 'one' already exists/],
  [create('New', day(3)).replace('<Name>New', '<Name>ONE'), /name of 'ONE' already exists/],
  [create('10:30', day(3)), /contains the character :/],
  [create('nul', day(3)), /reserved/],
  [create('x'.repeat(101), day(3)), /longer than 100/],
  [create('New', day(3)).replaceAll('DataSourceID', 'DatasourceID'), /DatasourceID element .* cannot appear/],
  [create('New', day(3)).replace('>Warehouse<', '>Other<'), /DataSource with the ID of 'Other'/],
  [create('New', day(3), '<AggregationDesignID>None</AggregationDesignID>'), /AggregationDesign with the ID/],
  [create('New', day(3), '<ddl300:Extra/>'), /prefix of ddl300:Extra is not declared/],
  [alter('Absent', day(3)), /does not exist/],
  [alter('One', day(1)).replace('<ID>One', '<ID>Uno'), /cannot be changed/],
  [process(ref('One').replace('Fact Orders', 'Orders'), 'Full'), /MeasureGroup with the ID of 'Orders'/],
  [process(ref('One'), 'Index'), /not valid for Type/],
  [process(ref('One'), 'Update'), /does not apply/],
  [drop(ref('')), /does not exist/],
  [
    drop(ref('One')).replace('<Delete', '<Delete xmlns="https://schemas.microsoft.com/analysisservices/2003/engine"'),
    /cannot appear/,
  ],
])('a wrong command is refused and changes nothing: %#', async (command, reason) => {
  const { sandbox, send } = await openShop();
  const before = sandbox.state();
  expect((await send(command)).errors).toMatch(reason);
  expect(sandbox.state()).toEqual(before);
});

test('a Batch that fails late rolls back whole, with the cause among cancellations', async () => {
  const { sandbox, send } = await openShop();
  const before = sandbox.state();
  const loads = ['Bad', 'One'].map((id) => process(ref(id), 'Full')).join('');
  const { errors } = await send(
    batch(drop(ref('Two')), create('Bad', 'SELECT * FROM nowhere'), `<Parallel MaxParallel="1">${loads}</Parallel>`),
  );
  expect(errors).toMatch(/HY008.*nowhere[^]*another operation/);
  expect(sandbox.state()).toEqual(before);
});

test('a Batch without a transaction goes on past a failure', async () => {
  const { send, rows } = await openShop();
  const { errors } = await send(`<Batch Transaction="false">${drop(ref('Absent'))}${drop(ref('Two'))}</Batch>`);
  expect(errors).toMatch(/Absent/);
  expect(rows()).toEqual({ One: 3 });
});

test('Alter loses what it leaves out', async () => {
  const { send, discover } = await openShop();
  const description = async () => (await discover('DISCOVER_XML_METADATA', ref('One'))).values('Description');
  await send(alter('One', day(1), '<Description>a &lt; b</Description>'));
  expect(await description()).toEqual(['a < b']);
  await send(alter('One', day(1)));
  expect(await description()).toEqual([]);
});

test('a setting in a later namespace is kept, with its prefix declared far above', async () => {
  const { send, discover } = await openShop();
  await send(alter('One', day(1), '<v:Level>1100</v:Level>').replace('<ObjectDefinition', '$& xmlns:v="urn:v"'));
  const { text } = await discover('DISCOVER_XML_METADATA', ref('One'));
  expect(text).toMatch(/<xars:METADATA [^>]*xmlns:v="urn:v"[^>]*><Partition>.*<v:Level>1100</);
});

test('a Delete without a PartitionID deletes the measure group', async () => {
  const { send, rows } = await openShop();
  await send(drop(GROUP));
  expect(rows()).toEqual({});
});

test('Standard edition allows three partitions at every moment', async () => {
  const { send, rows, discover } = await openShop({ edition: 'Standard' });
  const [three, four] = [create('Three', day(3)), create('Four', day(4))];
  expect((await discover('DISCOVER_XML_METADATA')).values('Edition')).toEqual(['Standard64']);
  expect((await send(batch(three, four, drop(ref('One'))))).errors).toMatch(/more than 3 partitions/);
  await send(batch(three, drop(ref('One')), four));
  expect(Object.keys(rows())).toEqual(['Two', 'Three', 'Four']);
});

test('a second database is created, processed and dropped beside the first', async () => {
  const { sandbox, send, discover } = await openShop();
  const scratch = '<DatabaseID>Scratch</DatabaseID>';
  const creation = `<Create><ObjectDefinition>${MODEL.replace(/Shop1?</g, 'Scratch<')}</ObjectDefinition></Create>`;
  const before = sandbox.state().partitions;
  await send(batch(creation, process(scratch, 'Full')));
  expect((await send(creation)).errors).toMatch(/already exists/);
  expect((await discover('DBSCHEMA_CATALOGS')).values('DATABASE_ID')).toEqual(['Shop1', 'Scratch']);
  expect(sandbox.state().partitions.slice(3)).toEqual(before.map((each) => ({ ...each, database: 'Scratch' })));
  await send(drop(scratch));
  expect(sandbox.state().partitions).toEqual(before);
});

test('deploying by Alter deletes the partitions it omits, and keeps the data of the rest', async () => {
  const { send, rows } = await openShop();
  await send(batch(create('Three', day(3)), drop(ref('Two'))));
  await send(
    `<Alter ObjectExpansion="ExpandFull"><Object>${DATABASE}</Object><ObjectDefinition>${MODEL}</ObjectDefinition></Alter>`,
  );
  expect(rows()).toEqual({ One: 3, Two: 'unprocessed' });
});

test('a redeploy brings back the model, unprocessed', async () => {
  const { sandbox, rows } = await openShop();
  await sandbox.execute(create('Three', day(3)));
  await sandbox.redeploy();
  expect(rows()).toEqual({ One: 'unprocessed', Two: 'unprocessed' });
  await expect(sandbox.execute(drop(ref('Three')))).rejects.toThrow(/does not exist/);
});

test('a table binding reads the whole table', async () => {
  const { send, rows } = await openShop();
  const table =
    '<Source xsi:type="TableBinding"><DbSchemaName>dbo</DbSchemaName><DbTableName>orders</DbTableName></Source>';
  await send(batch(create('All', '').replace(source(''), table), process(ref('All'), 'Full')));
  expect(rows().All).toBe(6);
});

test('a binding to a table that the view lacks is refused', async () => {
  const { send, rows } = await openShop();
  const table = '<Source xsi:type="DsvTableBinding"><TableID>absent</TableID></Source>';
  expect((await send(create('All', '').replace(source(''), table))).errors).toMatch(/no table 'absent'/);
  expect(rows()).toEqual({ One: 3, Two: 2 });
});

test('metadata goes as deep as it is asked to', async () => {
  const { send, discover } = await openShop();
  await send(process(ref('Two'), 'Clear'));
  const read = (depth: string) =>
    discover('DISCOVER_XML_METADATA', `${GROUP}<ObjectExpansion>${depth}</ObjectExpansion>`);
  expect((await read('ExpandFull')).values('State')).toEqual(['PartiallyProcessed', 'Processed', 'Unprocessed']);
  expect((await read('ExpandFull')).values('QueryDefinition')).toEqual([day(1), day(2)]);
  expect((await read('ExpandObject')).values('Partition')).toHaveLength(2);
  expect((await read('ExpandObject')).values('QueryDefinition')).toEqual([]);
  expect((await read('ObjectProperties')).values('Partition')).toEqual([]);
});

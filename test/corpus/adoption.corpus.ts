import { expect, test } from 'vitest';
import { startRig } from '../support/rig.ts';
import { WWI, wwiModel, wwiSales, wwiTables } from './wwi.ts';

const sales = {
  cube: WWI.cube,
  name: 'Sales',
  table: 'Cube.Sales',
  partitions: { by: 'Invoice Date Key', grain: 'year', recent: { month: 1 } },
  adopts: [
    { name: 'Sales 2013', to: '2013-12-31' },
    { name: 'Sales 2014', from: '2014-01-01', to: '2014-12-31' },
    { name: 'Sales 2015', from: '2015-01-01', to: '2015-12-31' },
    { name: 'Sales 2016 to Current', from: '2016-01-01', to: '2016-12-31' },
  ],
};

test('the yearly Sales partitions of Wide World Importers are adopted without a reload, then roll forward', async () => {
  const rig = await startRig({
    database: WWI.database,
    model: wwiModel(),
    tables: (warehouse) => wwiTables(warehouse, 41),
    groups: [sales],
  });
  const layout = () => Object.fromEntries(rig.partitions('Sales').map((each) => [each.name, each.rows]));
  const rowsLoadedBy = async (asOf: string) => {
    const before = rig.sandbox.state().rowsLoaded;
    const { warnings } = await rig.refresh({ asOf });
    return { rows: rig.sandbox.state().rowsLoaded - before, warnings };
  };
  await rig.sandbox.processAll();
  const years = { 'Sales 2013': 12, 'Sales 2014': 12, 'Sales 2015': 12 };

  // DuckDB does not read the US dates in the model's own queries.
  expect(await rowsLoadedBy('2016-05-31')).toEqual({
    rows: 0,
    warnings: [expect.stringContaining('cannot run the query of "Sales 2013"')],
  });
  expect(layout()).toEqual({ ...years, 'Sales 2016 to Current': 5 });

  await rig.run(wwiSales(rig.warehouse, 42, 50));
  expect(await rowsLoadedBy('2017-02-20')).toEqual({ rows: 14, warnings: [] });
  await rig.run(wwiSales(rig.warehouse, 51, 51));
  expect(await rowsLoadedBy('2017-03-20')).toEqual({ rows: 1, warnings: [] });
  const rolled = { ...years, 'Sales 2016 to Current': 12, 'Sales 2017': 2, 'Sales 2017-03': 1 };
  expect(layout()).toEqual(rolled);

  expect(await rig.refresh({ asOf: '2017-03-20', audit: true })).toMatchObject({ commits: 0, warnings: [] });
  const sums = () => rig.partitions('Sales').map((each) => each.sums);
  const before = sums();
  await rig.sandbox.processAll();
  expect(sums()).toEqual(before);
});

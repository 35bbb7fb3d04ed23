// Whole passes through Temporal, where each measure group's workflow runs beside the others.
import { expect, test } from 'vitest';
import { group, label, startTemporalShop } from '../support/shop.ts';

const GROUPS = ['Orders', 'Margins', 'Visits'] as const;
const startThreeGroups = () => startTemporalShop({ groups: GROUPS.map((name) => group(name)) });

test('a first load and an append commit once each for all the groups, and an idle pass not at all', async () => {
  const shop = await startThreeGroups();
  for (const day of ['2026-03-09', '2026-03-10']) {
    await shop.stage('2026-03-09', day);
    await shop.visit(day);
    expect(await shop.refresh({ asOf: '2026-03-10T12:00' })).toMatchObject({ commits: 1 });
    await shop.expectEqual(...GROUPS);
  }
  expect(await shop.refresh({ asOf: '2026-03-10T12:00' })).toMatchObject({ commits: 0 });
});

test('a group that cannot load fails the pass alone, and a request loads it once it can', async () => {
  const shop = await startThreeGroups();
  await shop.stage('2026-03-10');
  await shop.run('ALTER TABLE dw.visits RENAME TO away');
  const { failure, groups } = await shop.attempt();
  expect(failure?.message).toContain(label('Visits'));
  expect(groups.filter(({ problem }) => problem)).toMatchObject([{ group: label('Visits') }]);
  await shop.expectEqual('Orders', 'Margins');

  await shop.run('ALTER TABLE dw.away RENAME TO visits');
  await shop.visit('2026-03-10');
  expect(await shop.request({ objectType: 'measure group', objectName: 'Visits' })).toMatchObject({ returnCode: 0 });
  await shop.expectEqual(...GROUPS);
});

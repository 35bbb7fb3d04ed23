import { expect, test } from 'vitest';
import { causeOf, failure, startMocked } from './mocked.ts';

const SALES = { objectType: 'cube', objectName: 'Sales' };

test('processRequest files once, and looks until there is an answer', async () => {
  const shop = await startMocked();
  shop.readAnswer.mockResolvedValueOnce(undefined).mockResolvedValueOnce({ returnCode: 2, message: 'No such cube.' });
  const handle = await shop.start('processRequest', SALES);
  const { runId: id } = await handle.describe();
  expect(await handle.result()).toEqual({ id, database: 'Shop', returnCode: 2, message: 'No such cube.' });
  expect(shop.submitRequest.mock.calls).toEqual([[{ ...SALES, id }]]);
});

test('processRequest fails on bad input, and when it cannot file', async () => {
  const shop = await startMocked();
  const fail = async (input: object) => causeOf((await shop.start('processRequest', input)).result());
  expect(await fail({ objectType: 'cube' })).toMatchObject({ type: 'BadInput' });
  expect(shop.submitRequest).not.toHaveBeenCalled();
  shop.submitRequest.mockRejectedValue(failure('Unreachable', 'No warehouse.'));
  expect(await fail(SALES)).toMatchObject({ type: 'Unreachable', message: 'No warehouse.' });
});

import { MockActivityEnvironment } from '@temporalio/testing';
import { DefaultLogger } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { supervised } from '../../src/activities/supervise.ts';
import { classify } from '../../src/common/classify.ts';
import { Failure } from '../../src/common/failure.ts';
import { keepSecret } from '../../src/common/secrets.ts';
import { DEFAULT_TIMEOUTS } from '../../src/worker.ts';

async function errorsLoggedFor(error: Error) {
  const lines: string[] = [];
  const logger = new DefaultLogger('ERROR', ({ message }) => lines.push(message));
  const activity = () => supervised(DEFAULT_TIMEOUTS, () => Promise.reject(error));
  await expect(new MockActivityEnvironment(undefined, { logger }).run(activity)).rejects.toThrow(
    classify(error).message,
  );
  return lines;
}

test('an unexpected error is logged with its stack, and without secrets', async () => {
  keepSecret('Hx4planted');
  expect(await errorsLoggedFor(new TypeError('Hx4planted is not a function'))).toEqual([
    expect.stringMatching(/^Unexpected error: TypeError: \*\*\* is not a function\n +at .*activity-log/),
  ]);
});

test.each([
  new Failure('Failed', 'No such cube.'),
  Object.assign(new Error('read ECONNRESET'), { code: 'ECONNRESET' }),
  new Error('Catalog Error: Table with name orders does not exist!'),
  Object.assign(new Error('relation "orders" does not exist'), { code: '42P01' }),
])('"$message" gets no stack', async (error) => {
  expect(await errorsLoggedFor(error)).toEqual([]);
});

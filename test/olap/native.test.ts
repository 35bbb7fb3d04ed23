import { defaultPayloadConverter } from '@temporalio/common';
import { expect, it } from 'vitest';
import { digest } from '../../src/common/digest.ts';
import { nativeKind } from '../../src/olap/native.ts';
import type { Group, Model } from '../../src/olap/olap.ts';
import { put, shop } from './shop.ts';

it('scripts the same commands from copies of a model, a group and its partitions', async () => {
  const { olap } = await shop();
  const script = (model: Model, group: Group) =>
    olap.script(model, {
      dimensions: [],
      groups: [{ group, template: undefined, puts: [put('Monday'), put('Friday')], drops: [], process: [] }],
    });
  const [model, group] = [await olap.readModel(), await olap.readGroup('R&D', 'Sales')];
  const copy = { ...group, partitions: group.partitions.map((each) => ({ ...each })) };
  expect(script({ ...model }, copy)).toBe(script(model, group));
  expect(script(model, group)).toContain('<Name>Friday</Name>');
});

it('keeps a definition out of JSON, digests and workflow payloads', async () => {
  const { olap } = await shop();
  const partition = { ...(await olap.readGroup('R&D', 'Sales')).partitions[0]! };
  const { native, ...plain } = partition;
  expect(native?.kind).toBe('Multidimensional partition');
  expect(JSON.stringify(partition)).toBe(JSON.stringify(plain));
  expect(digest(partition)).toBe(digest(plain));
  expect(defaultPayloadConverter.toPayload(partition)).toEqual(defaultPayloadConverter.toPayload(plain));
});

it('gives a definition only to a reader of its kind', () => {
  const [apple, pear] = [nativeKind<number>('apple'), nativeKind<number>('pear')];
  const owner = { name: 'A', native: apple.wrap(1) };
  expect(apple.read(owner)).toBe(1);
  expect(pear.find(owner)).toBeUndefined();
  expect(() => pear.read(owner)).toThrow('The pear "A" was not read from the server.');
});

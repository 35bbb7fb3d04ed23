// The yardstick: what Temporal itself costs for a parent, its children and four empty activities each.
import { executeChild, proxyActivities } from '@temporalio/workflow';

const { empty } = proxyActivities<{ empty(): Promise<void> }>({ startToCloseTimeout: '1 minute' });

export async function bareChild(): Promise<void> {
  for (let step = 0; step < 4; step++) await empty();
}

export async function bareParent(children: number): Promise<void> {
  await Promise.all(Array.from({ length: children }, () => executeChild(bareChild)));
}

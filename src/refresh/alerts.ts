// Tells the webhook that a database has begun to fail, or has recovered.
import { Failure } from '../common/failure.ts';
import type { Alert } from '../contracts/keeper.ts';
import type { Services } from '../services/services.ts';

const PATIENCE_MS = 5000;

/** Posts JSON whose `text` is what chat webhooks show. The address is a secret, so no error repeats it. */
export async function sendAlert({ config }: Services, alert: Alert): Promise<void> {
  if (!config.alerts) return;
  const headline = alert.event === 'failure' ? 'failed' : 'recovered';
  // Chat services read <...> as a link or a mention.
  const text = `cubekeeper: ${alert.database} ${headline}. ${alert.message}`
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;');
  const response = await fetch(config.alerts.webhook, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json' },
    body: JSON.stringify({ ...alert, text }),
    redirect: 'manual',
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => {
    throw new Failure('Failed', 'the webhook cannot be reached.');
  });
  await response.body?.cancel();
  if (!response.ok) throw new Failure('Failed', `the webhook answered HTTP ${response.status}.`);
}

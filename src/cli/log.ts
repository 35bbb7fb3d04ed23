import { SdkComponent } from '@temporalio/common';
import type { LogEntry } from '@temporalio/worker';
import { classify } from '../common/classify.ts';
import { redact } from '../common/secrets.ts';

const CONTEXT = ['workflowId', 'activityType', 'attempt'];

/** One line for each event, where the SDK would print thirty. */
export function logLine({ timestampNanos, level, message, meta = {} }: LogEntry): string {
  const time = new Date(Number(timestampNanos / 1_000_000n)).toISOString();
  const context = CONTEXT.filter((key) => key in meta).map((key) => ` ${key}=${meta[key]}`);
  const cause = meta.error ? `: ${classify(meta.error).message}` : '';
  return redact(`${time} ${level} ${message}${context.join('')}${cause}`).replace(/\p{Cc}+/gu, ' ');
}

/** At INFO, only what our workflows and activities say is shown, and not the SDK's notes on its own state. */
export function isWorthShowing({ level, meta }: LogEntry): boolean {
  return level !== 'INFO' || [SdkComponent.workflow, SdkComponent.activity].includes(meta?.sdkComponent);
}

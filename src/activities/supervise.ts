import { ApplicationFailure, Context } from '@temporalio/activity';
import { withCancellation } from '../common/cancellation.ts';
import { classify, isUnexpected } from '../common/classify.ts';
import { redact } from '../common/secrets.ts';
import type { Timeouts } from '../contracts/timeouts.ts';

/** The longest wait before a retry, as a multiple of the first. */
const LONGEST_BACKOFF = 60;

/** Gives an activity heartbeats, cancellation and one way of failing. */
export async function supervised<T>(timeouts: Timeouts, work: () => Promise<T>): Promise<T> {
  const context = Context.current();
  const { heartbeatTimeoutMs, attempt } = context.info;
  const beating = heartbeatTimeoutMs ? setInterval(() => context.heartbeat(), heartbeatTimeoutMs / 6) : undefined;
  try {
    return await withCancellation(context.cancellationSignal, work);
  } catch (error) {
    context.cancellationSignal.throwIfAborted();
    if (isUnexpected(error))
      context.log.error(`Unexpected error: ${redact((error instanceof Error && error.stack) || String(error))}`);
    // Only the redacted message goes to Temporal: a driver's error may hold a connection string.
    const { kind, message, transient, retryAfterMs = 0 } = classify(error);
    const backoff = timeouts.retryMs * Math.min(2 ** (attempt - 1), LONGEST_BACKOFF);
    throw ApplicationFailure.create({
      type: kind,
      message,
      nonRetryable: !transient,
      nextRetryDelay: Math.max(backoff, retryAfterMs),
    });
  } finally {
    clearInterval(beating);
  }
}

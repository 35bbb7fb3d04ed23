import { ApplicationFailure, WorkflowFailedError } from '@temporalio/client';
import type { Command } from 'commander';
import { Cubekeeper } from '../client.ts';
import { badInput, EXIT_CODES, Failure, type FailureKind, parseFailureKind } from '../common/failure.ts';
import { parseObjectType, type ProcessRequest } from '../contracts/requests.ts';
import type { Output } from './output.ts';
import { withTemporal } from './temporal.ts';
import { addTimeout, ensureWorker, waitFor, type WaitOptions } from './waiting.ts';

export interface RequestOptions extends WaitOptions {
  database?: string;
  cube?: string;
  from?: string;
  to?: string;
  id?: string;
}

export function addRequestOptions(command: Command): Command {
  return addTimeout(
    command
      .option('--from <date>', "the first date, in the database's time zone")
      .option('--to <date>', 'the last date; without a time, that whole day is included')
      .option('--database <name>', 'its database, where the name is not unique')
      .option('--cube <name>', 'its cube, where the name is not unique')
      .option('--id <id>', 'an ID for the request; a repeated ID runs once'),
  );
}

/** Has a worker file the request, waits for the answer, and exits with its return code. */
export async function runRequest(object: ProcessRequest, options: RequestOptions, output: Output): Promise<void> {
  const { id, database, cube, from, to } = options;
  const request = { ...object, id, database, cube, from, to, objectType: parseObjectType(object.objectType) };
  // An unset variable in a script must not turn one day into the whole group.
  const [blank] = Object.entries(request).find(([, value]) => value?.trim() === '') ?? [];
  if (blank) throw badInput(`The value for ${blank} is empty. Give one, or leave the option out.`);
  await withTemporal(async (temporal) => {
    await ensureWorker(temporal, options);
    const handle = await new Cubekeeper(temporal.client, temporal.taskQueue).startProcess(request);
    const answer = await waitFor(temporal, `Request ${id ?? handle.workflowId}`, options, (over) =>
      temporal.client.withAbortSignal(over, () => handle.result()).catch(refusal),
    );
    if (answer.returnCode === 0) output.result({ ...answer }, [answer.message]);
    else output.fail({ kind: kindWithCode(answer.returnCode), message: answer.message }, { ...answer });
  });
}

function refusal(error: unknown): never {
  if (!(error instanceof WorkflowFailedError && error.cause instanceof ApplicationFailure)) throw error;
  const { type, message } = error.cause;
  throw new Failure(parseFailureKind(type), message);
}

function kindWithCode(code: number): FailureKind {
  return (Object.keys(EXIT_CODES) as FailureKind[]).find((kind) => EXIT_CODES[kind] === code) ?? 'Failed';
}

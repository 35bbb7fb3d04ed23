import { Client, Connection, isGrpcServiceError } from '@temporalio/client';
import { type ClientConnectConfig, loadClientConnectConfig } from '@temporalio/envconfig';
import { classify } from '../common/classify.ts';
import { badInput, Failure } from '../common/failure.ts';
import { keepSecret } from '../common/secrets.ts';
import { DEFAULT_TASK_QUEUE } from '../contracts/passes.ts';
import type { Temporal } from '../services/turns.ts';

export type { Temporal };

type ConnectionOptions = ClientConnectConfig['connectionOptions'] & { address: string };

const GRPC = { DEADLINE_EXCEEDED: 4, NOT_FOUND: 5, PERMISSION_DENIED: 7, UNAVAILABLE: 14, UNAUTHENTICATED: 16 };

/**
 * Connects by Temporal's own TEMPORAL_* settings. The connection ends with the process: closing it sooner would make
 * any retry that is still due throw outside every handler.
 */
export async function withTemporal<T>(
  work: (temporal: Temporal, options: ConnectionOptions) => Promise<T>,
): Promise<T> {
  const { options, namespace } = readSettings();
  const unreachable = (error: unknown): Failure =>
    new Failure(
      'Unreachable',
      `Temporal does not answer at ${options.address}: ${classify(error).message}. Start it, or set TEMPORAL_ADDRESS.`,
    );
  const connection = await Connection.connect({ ...options, connectTimeout: '5s' }).catch((error: unknown) => {
    throw refusedLogin(error) ?? unreachable(error);
  });
  try {
    await connection.workflowService.describeNamespace({ namespace }).catch((error: unknown) => {
      if (grpcCode(error) !== GRPC.NOT_FOUND) throw error;
      throw badInput(`Temporal at ${options.address} has no namespace "${namespace}". Check TEMPORAL_NAMESPACE.`);
    });
    const taskQueue = process.env.TEMPORAL_TASK_QUEUE?.trim() || DEFAULT_TASK_QUEUE;
    return await work({ client: new Client({ connection, namespace }), taskQueue }, options);
  } catch (error) {
    const gone = grpcCode(error) === GRPC.UNAVAILABLE || grpcCode(error) === GRPC.DEADLINE_EXCEEDED;
    throw gone ? unreachable(error) : (refusedLogin(error) ?? error);
  }
}

function readSettings(): { options: ConnectionOptions; namespace: string } {
  try {
    const { connectionOptions, namespace } = loadClientConnectConfig();
    keepSecret(connectionOptions.apiKey);
    return {
      options: { ...connectionOptions, address: connectionOptions.address || 'localhost:7233' },
      namespace: namespace || 'default',
    };
  } catch (error) {
    throw badInput(`The TEMPORAL_* settings cannot be read: ${classify(error).message}`);
  }
}

function refusedLogin(error: unknown): Failure | undefined {
  if (grpcCode(error) !== GRPC.PERMISSION_DENIED && grpcCode(error) !== GRPC.UNAUTHENTICATED) return undefined;
  return badInput(`Temporal refused the login: ${classify(error).message}. Check TEMPORAL_API_KEY and TEMPORAL_TLS_*.`);
}

function grpcCode(error: unknown): number | undefined {
  if (isGrpcServiceError(error)) return error.code;
  return error instanceof Error ? grpcCode(error.cause) : undefined;
}

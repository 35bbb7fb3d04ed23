import { isPaused } from '../dashboard/keeper.ts';
import { type Dashboard, startDashboard } from '../dashboard/server.ts';
import type { Services } from '../services/services.ts';
import type { Temporal } from './temporal.ts';

export interface PageOptions {
  host?: string;
  port?: number;
  temporalUi?: string;
}

export function serveStatus(
  { config, warehouse }: Services,
  temporal: Temporal,
  options: PageOptions & { moreMetrics?: () => Promise<string> },
): Promise<Dashboard> {
  const { host, port, temporalUi: url, moreMetrics } = options;
  return startDashboard(
    { warehouse, databases: config.databases.map(({ name }) => name), isPaused: (name) => isPaused(temporal, name) },
    { host, port, moreMetrics, temporalUi: url ? { url, namespace: temporal.client.options.namespace } : undefined },
  );
}

import type { CommandModule } from '../command.ts';

/** Only the command that was typed is loaded. */
export const COMMANDS: Record<string, [summary: string, load: () => Promise<CommandModule>]> = {
  demo: ['run Temporal, the simulator, a worker and a live feed', () => import('./demo.ts')],
  sandbox: ['run the Analysis Services simulator alone', () => import('./sandbox.ts')],
  init: ['draft a config from a server or a model file', () => import('./init.ts')],
  doctor: ['check the config, the servers and the rights', () => import('./doctor.ts')],
  apply: ['install the config: control tables and schedules', () => import('./apply.ts')],
  worker: ['run the worker', () => import('./worker.ts')],
  plan: ['show what a pass would do, and change nothing', () => import('./plan.ts')],
  refresh: ['run one pass and wait for it', () => import('./refresh.ts')],
  reprocess: ['rebuild a measure group, or part of one, and wait', () => import('./reprocess.ts')],
  process: ['process a database, cube, dimension, measure group or partition, and wait', () => import('./process.ts')],
  pause: ['hold all passes', async () => (await import('./pause.ts')).signalling('pause')],
  resume: ['let passes go on', async () => (await import('./pause.ts')).signalling('resume')],
  status: ["draw each measure group's partitions, freshness and backlog", () => import('./status.ts')],
  verify: ["compare the cube's totals with the warehouse", () => import('./verify.ts')],
  advise: ['measure a table, and propose its partition key and layout', () => import('./advise.ts')],
  import: ["copy a listed group's existing partitions into listed_partition", () => import('./import.ts')],
};

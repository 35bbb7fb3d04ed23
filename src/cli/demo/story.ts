// What the demo does and says, once everything is running.
import { sum } from '../../common/collections.ts';
import { Failure } from '../../common/failure.ts';
import { count, groupLabel } from '../../common/text.ts';
import { keeperId } from '../../contracts/keeper.ts';
import { describeWork } from '../../contracts/results.ts';
import { feed, keepFeeding } from '../../sandbox/demo/feed.ts';
import { DEMO_DATABASE } from '../../sandbox/demo/model.ts';
import { raw } from '../../warehouse/sql.ts';
import { columns, type Output } from '../output.ts';
import { awaitOutcome, PASS_WORKFLOW, type PassOutcome, startPass } from '../passes.ts';
import { pause } from '../signals.ts';
import type { Demo } from './setup.ts';

interface Tally {
  group: string;
  cubeRows: number;
  historyRows: number;
}

export async function runOnce(demo: Demo, output: Output): Promise<void> {
  const pass = async (): Promise<void> => {
    const outcome = await awaitOutcome(await startPass(demo.temporal, { database: DEMO_DATABASE }));
    if (outcome.problem) throw new Failure(outcome.problem.kind, outcome.problem.message);
    output.note(passLine(outcome));
  };
  await pass();
  await feed(demo.services.warehouse);
  await pass();
  const groups = await tally(demo);
  const wrong = groups.filter((each) => each.cubeRows !== each.historyRows).map((each) => each.group);
  output.result(
    { cubeRows: sum(groups, (each) => each.cubeRows), historyRows: sum(groups, (each) => each.historyRows), groups },
    columns(
      groups.map(({ group, cubeRows, historyRows }) => [
        group,
        `${count(cubeRows, 'row')} in the cube`,
        `${count(historyRows, 'row')} in the table`,
      ]),
    ),
    wrong.length > 0
      ? { kind: 'Failed', message: `The cube differs from the table in ${wrong.join(', ')}.` }
      : undefined,
  );
}

export async function runLive(demo: Demo, output: Output, stop: AbortSignal): Promise<void> {
  const { addresses, temporal, services } = demo;
  output.result(addresses, [
    'The demo is running against a simulator of Analysis Services. Ctrl-C stops it.',
    ...columns([
      ['Status page', addresses.page],
      ['Temporal UI', addresses.ui],
      ['Temporal', addresses.temporal],
      ['Simulator', addresses.simulator],
      ['Config', addresses.config],
    ]),
    `In the UI, send ${keeperId(temporal.taskQueue, DEMO_DATABASE)} the signal reprocess with the data "Orders".`,
  ]);
  const since = new Date();
  await startPass(temporal, { database: DEMO_DATABASE });
  await Promise.all([keepFeeding(services.warehouse, stop), reportPasses(demo, output, since, stop)]);
}

/** Asks Temporal, so that passes from the schedule, the UI and signals all show. */
async function reportPasses({ temporal }: Demo, output: Output, since: Date, stop: AbortSignal): Promise<void> {
  const { workflow } = temporal.client;
  let reported = new Set<string>();
  while (await pause(1000, stop)) {
    // The list lags a little, so each look goes back over the last minute.
    const from = new Date(Math.max(since.getTime(), Date.now() - 60_000)).toISOString();
    const closed = [];
    for await (const each of workflow.list({ query: `WorkflowType = '${PASS_WORKFLOW}' AND CloseTime > '${from}'` })) {
      closed.unshift(each);
    }
    for (const { workflowId, runId, parentExecution } of closed) {
      const partOfAnother = closed.some((each) => each.runId === parentExecution?.runId);
      if (reported.has(runId) || partOfAnother) continue;
      output.note(passLine(await awaitOutcome(workflow.getHandle(workflowId, runId))));
    }
    reported = new Set(closed.map((each) => each.runId));
  }
}

function passLine({ databases, problem }: PassOutcome): string {
  const commits = count(
    sum(databases, (each) => each.commits),
    'commit',
  );
  const work = describeWork(databases.flatMap((each) => each.groups));
  return `${new Date().toTimeString().slice(0, 8)}  ${problem ? `Pass failed: ${problem.message}` : `${commits}: ${work}`}`;
}

/** Each side is asked for itself: the cube in MDX, the table in SQL. */
async function tally({ services }: Demo): Promise<Tally[]> {
  const { warehouse, config } = services;
  const olap = services.olap(DEMO_DATABASE);
  const groups = config.databases.flatMap((database) => database.measureGroups);
  return Promise.all(
    groups.map(async (each) => {
      const group = await olap.readGroup(each.cube, each.name);
      const rowCounts = group.measures.filter((measure) => measure.aggregate === 'Rows');
      const [cubeRows] = await olap.totals(group, rowCounts);
      const [table] = await warehouse.query<{ n: string }>(raw(`SELECT COUNT(*) AS n FROM ${each.settings.table}`));
      return { group: groupLabel(each), cubeRows: cubeRows!, historyRows: Number(table!.n) };
    }),
  );
}

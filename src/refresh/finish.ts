// The last step of a pass.
import { groupBy, sum } from '../common/collections.ts';
import { groupLabel } from '../common/text.ts';
import type { DatabaseResult } from '../contracts/passes.ts';
import type { PassRun } from '../contracts/steps.ts';
import { lockDatabase, nextEpoch } from '../ledger/epoch.ts';
import { noteOutcome, readGroups } from '../ledger/groups.ts';
import { epochOfRun, log, logPassEnd, prune } from '../ledger/logs.ts';
import { dropSealedCopies } from '../ledger/seal.ts';
import { compactStale } from '../ledger/stale.ts';
import { answerClaimed } from '../requests/answer.ts';
import type { Services } from '../services/services.ts';

/** Ends the epoch, so that no late attempt can write; answers requests; and clears up. Safe to repeat. */
export async function finishPass(services: Services, run: PassRun, result: DatabaseResult): Promise<void> {
  const { warehouse } = services;
  const { database, runId } = run;
  await warehouse.transaction(async (tx) => {
    const ledger = await lockDatabase(tx, database);
    if ((await epochOfRun(tx, runId)) !== ledger.epoch) return;
    await nextEpoch(tx, database, ledger);
    const installed = await readGroups(tx, database);
    const byLabel = new Map(installed.map((group) => [groupLabel(group), group]));
    const results = result.groups.flatMap((each) =>
      byLabel.has(each.group) ? [{ ...each, installed: byLabel.get(each.group)! }] : [],
    );
    const failed = results.filter((each) => each.problem);
    // A group whose dimension has failed is not up to date either.
    const findError = ({ problem, installed: { key } }: (typeof results)[number]): string | undefined =>
      problem?.message ?? ledger.state.groupsFailed[key];
    for (const [error, alike] of groupBy(results, findError)) {
      await noteOutcome(
        tx,
        alike.map((each) => each.installed.key),
        error,
      );
    }
    await log(tx, run, [
      ...failed.map((each) => ({
        group: each.installed,
        action: 'refresh',
        failed: true,
        message: each.problem!.message,
      })),
      ...(result.problem ? [{ action: 'pass', failed: true, message: result.problem.message }] : []),
    ]);
    if (run.serves !== 'none') {
      await answerClaimed(tx, result, new Map(results.map((each) => [each.installed.key, each])), ledger.state);
    }
    const problem = result.problem ?? failed[0]?.problem;
    const rowsLoaded = sum(results, (each) => each.rowsLoaded);
    await logPassEnd(tx, runId, {
      status: problem ? 'failed' : 'done',
      commits: ledger.state.commits,
      rowsLoaded,
      message: problem?.message,
    });
    await compactStale(tx);
    // A write in doubt may still be reading a copy. The next pass fences it, and drops that copy too.
    if (!ledger.session) await dropSealedCopies(tx, database);
    await prune(tx);
  });
}

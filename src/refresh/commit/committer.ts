// Sends a Batch. If the server refuses it, tries other ways, and then finds the part at fault and commits the rest.
import { groupBy } from '../../common/collections.ts';
import type { Failure } from '../../common/failure.ts';
import type { Pass } from '../../contracts/passes.ts';
import { inEpoch, saveDatabaseLedger } from '../../ledger/epoch.ts';
import { namesSealedCopy } from '../../ledger/seal.ts';
import type { DatabaseState, ServerBehaviours } from '../../planning/database-state.ts';
import { decideRecovery, type Remedy } from '../../planning/recovery.ts';
import type { Services } from '../../services/services.ts';
import type { ChangeSetRef, Work } from './assemble.ts';
import { type DatabaseSnapshot, readDatabaseSnapshot } from './database-snapshot.ts';
import { type DimensionWork, dueDimensions } from './dimensions.ts';
import { type Committing, failChangeSet, failDimensions, failIndexes } from './failures.ts';
import { write, type Written } from './write.ts';

export class Committer {
  readonly warnings: string[] = [];
  private behaviours: ServerBehaviours;
  /** What the server has plainly said of itself. It holds whatever else is tried. */
  private evident: ServerBehaviours = {};
  /** A snapshot that nothing has been written since, which saves reading another. */
  private fresh?: DatabaseSnapshot;
  /** Keys of the groups that have failed so often that the rest of their changes are not tried. */
  private readonly abandoned = new Set<string>();

  constructor(
    private readonly services: Services,
    private readonly pass: Pass,
    private readonly first: DatabaseSnapshot,
  ) {
    this.behaviours = first.database.state.behaviours;
    this.fresh = first;
  }

  /** Ends with every part of the work committed, or recorded as failed, or waiting for a new plan. */
  async commit(whole: Work): Promise<void> {
    const known = this.behaviours;
    const tried: Remedy[] = [];
    let work = await this.withoutHeldBack(whole);
    let learned: ServerBehaviours | undefined;
    for (;;) {
      if (this.behaviours.dimensionsFirst && !this.emptiesCubes(work)) work = await this.commitDimensionsAlone(work);
      const { refusal, merges, shortcuts } = await this.send(work, learned);
      if (!refusal) return;
      const { ground, failure } = refusal;
      const recovery = decideRecovery(
        { tried, behaviours: { ...this.behaviours, ...this.evident } },
        {
          ground,
          merges,
          shortcuts,
          namesCopy: namesSealedCopy(failure.message),
          separableDimensions: work.dimensions.length > 0 && !this.emptiesCubes(work),
          failedBefore: this.failedBefore(work),
        },
      );
      if (recovery.step === 'isolate') {
        if (recovery.forget) this.behaviours = known;
        return this.isolate(work, failure);
      }
      work = await this.applyRemedy(recovery.remedy, work, failure, tried.push(recovery.remedy) === 1);
      learned = recovery.learned ?? learned;
      this.behaviours = { ...this.behaviours, ...learned };
    }
  }

  private async applyRemedy(remedy: Remedy, work: Work, { message }: Failure, isFirst: boolean): Promise<Work> {
    if (remedy === 'updateDimensions') {
      return this.withoutHeldBack({ ...work, dimensions: await this.withDimensionsUpdated(work) });
    }
    if (remedy === 'rebuildWithoutCopy') {
      this.warnings.push(`The server cannot read the copy of the sealed rows, so partitions are rebuilt: ${message}`);
      return { ...work, rebuild: 'the server cannot read the copy of the sealed rows' };
    }
    if (isFirst) this.warnings.push(`A Batch was refused, and sent another way: ${message}`);
    return work;
  }

  /** Puts on record the stamps of dimensions that were last processed before stamps were kept. */
  async noteDimensions(loaded: DatabaseState['loaded']): Promise<void> {
    this.fresh = undefined;
    await inEpoch(this.services.warehouse, this.pass, (tx, database) => {
      database.state.loaded = { ...loaded, ...database.state.loaded };
      return saveDatabaseLedger(tx, this.pass.database, database);
    });
  }

  /**
   * A Batch that was rolled back is sent again. It has lost its shortcuts or a group by then, so this ends. So is one
   * whose explicit transaction was refused, without one.
   */
  private async send(work: Work, learned?: ServerBehaviours): Promise<Written> {
    for (;;) {
      const snapshot = this.fresh ?? (await readDatabaseSnapshot(this.services, this.pass));
      this.fresh = undefined;
      const { services, pass, behaviours, evident } = this;
      const written = await write(
        services,
        pass,
        snapshot,
        work,
        { ...behaviours, ...evident },
        { ...learned, ...evident },
      );
      this.warnings.push(...written.warnings);
      const { refusal } = written;
      if (refusal?.ground === 'transaction') {
        this.evident = { noTransactions: true };
        this.warnings.push(`A Batch was refused, and sent another way: ${refusal.failure.message}`);
      } else if (!written.rolledBack) return written;
    }
  }

  private async withoutHeldBack(work: Work): Promise<Work> {
    for (const dimension of work.dimensions) {
      if (dimension.heldBack) await failDimensions(this.beforeWrite(), [dimension], dimension.heldBack);
    }
    return { ...work, dimensions: work.dimensions.filter((each) => !each.heldBack) };
  }

  /** A ProcessFull of a dimension in use takes its cubes offline, unless their reload is in the same transaction. */
  private emptiesCubes({ dimensions }: Work): boolean {
    const live = new Set(this.first.model.dimensions.filter((each) => each.processed).map((each) => each.id));
    return dimensions.some(({ id, type }) => type === 'Full' && live.has(id));
  }

  private failedBefore({ changeSets }: Work): boolean {
    return changeSets.every(
      ({ key, id }) => this.first.managed.get(key)?.ledger.changeSets.find((changeSet) => changeSet.id === id)?.alone,
    );
  }

  private async withDimensionsUpdated(work: Work): Promise<DimensionWork[]> {
    const { model, managed, database } = (this.fresh = await readDatabaseSnapshot(this.services, this.pass));
    const groups = work.changeSets.flatMap(({ key }) => managed.get(key)?.group ?? []);
    const servers = { warehouse: this.services.warehouse, olap: this.services.olap(this.pass.database) };
    const forced = await dueDimensions(servers, model, database.state, {
      managed: [...managed.values()].map((managedGroup) => managedGroup.group),
      checked: groups,
      loading: groups,
      force: true,
      confirmDrop: this.pass.confirmDrop,
    });
    return [...forced, ...work.dimensions.filter(({ id }) => !forced.some((each) => each.id === id))];
  }

  private async commitDimensionsAlone(work: Work): Promise<Work> {
    const part = async (dimensions: DimensionWork[]): Promise<void> => {
      const { refusal } = await this.send({ changeSets: [], dimensions, reindex: false });
      if (refusal && dimensions.length === 1)
        await failDimensions(this.beforeWrite(), dimensions, refusal.failure.message);
      else if (refusal) for (const dimension of dimensions) await part([dimension]);
    };
    if (work.dimensions.length > 0) await part(work.dimensions);
    return { ...work, dimensions: [] };
  }

  private async isolate(work: Work, failure: Failure): Promise<void> {
    const hadDimensions = work.dimensions.length > 0;
    if (this.emptiesCubes(work)) await failDimensions(this.beforeWrite(), work.dimensions, failure.message);
    else await this.commitDimensionsAlone(work);
    const snapshot = (this.fresh ??= await readDatabaseSnapshot(this.services, this.pass));
    const { reindex, reload } = snapshot.database.state;
    const owesIndexes = reindex.length + reload.length > 0;
    await this.bisect(work.changeSets, hadDimensions || owesIndexes ? undefined : failure);
    const { refusal } = await this.send({ changeSets: [], dimensions: [], reindex: true });
    if (refusal) await failIndexes(this.beforeWrite(), refusal.failure.message);
  }

  /** Halves the change sets until each part commits or is a single one. `known` is how just these have already failed. */
  private async bisect(all: ChangeSetRef[], known?: Failure): Promise<void> {
    const changeSets = all.filter(({ key }) => !this.abandoned.has(key));
    if (changeSets.length === 0) return;
    const failure = known ?? (await this.send({ changeSets, dimensions: [], reindex: false })).refusal?.failure;
    if (!failure) return;
    if (changeSets.length === 1) {
      const [only] = changeSets;
      if (await failChangeSet(this.beforeWrite(), only!, failure.message)) this.abandoned.add(only!.key);
      return;
    }
    const groups = [...groupBy(changeSets, (changeSet) => changeSet.key).values()];
    const parts = groups.length > 1 ? groups : changeSets.map((changeSet) => [changeSet]);
    const half = Math.ceil(parts.length / 2);
    await this.bisect(parts.slice(0, half).flat());
    await this.bisect(parts.slice(half).flat());
  }

  /** A write to the ledger outdates the snapshot in hand. */
  private beforeWrite(): Committing {
    this.fresh = undefined;
    return { services: this.services, pass: this.pass, snapshot: this.first };
  }
}

// What to do when the server refuses a Batch: send it another way, then find the part at fault and commit the rest.
import { groupBy } from '../../common/collections.ts';
import { Failure } from '../../common/failure.ts';
import { groupLabel, list } from '../../common/text.ts';
import type { Pass } from '../../contracts/passes.ts';
import { inEpoch, saveDatabaseLedger } from '../../ledger/epoch.ts';
import { readLedger, saveLedgers } from '../../ledger/group-ledger.ts';
import { log } from '../../ledger/logs.ts';
import type { Group } from '../../olap/olap.ts';
import type { DatabaseState, ServerBehaviours } from '../../planning/database-state.ts';
import { groupPath } from '../../services/selection.ts';
import type { Services } from '../../services/services.ts';
import type { ChangeSetRef, Work } from './assemble.ts';
import { type DatabaseSnapshot, readDatabaseSnapshot } from './database-snapshot.ts';
import { type DimensionWork, dueDimensions } from './dimensions.ts';
import { write, type Written } from './write.ts';

/** With this many failures in one group, the fault is not in single partitions. */
const MOST_FAILURES = 5;

export class Committer {
  readonly warnings: string[] = [];
  private style: ServerBehaviours;
  private unused?: DatabaseSnapshot;
  private readonly abandoned = new Set<string>();

  constructor(
    private readonly services: Services,
    private readonly pass: Pass,
    private readonly first: DatabaseSnapshot,
  ) {
    this.style = first.database.state.behaviours;
    this.unused = first;
  }

  /** Ends with every part of the work committed, or recorded as failed, or waiting for a new plan. */
  async commit(whole: Work): Promise<void> {
    const known = this.style;
    const tried = new Set<string>();
    let work = await this.withoutHeldBack(whole);
    let learned: ServerBehaviours | undefined;
    for (;;) {
      if (this.style.dimensionsFirst && !this.reloads(work)) work = await this.dimensionsAlone(work);
      const { refusal, merges, shortcuts } = await this.send(work, learned);
      if (!refusal) return;
      const once = (step: string): boolean => !tried.has(step) && Boolean(tried.add(step));
      if (refusal.ground === 'key' && !this.failedBefore(work) && once('update')) {
        // The member may have arrived since the dimension was compared.
        work = await this.withoutHeldBack({ ...work, dimensions: await this.updated(work) });
        continue;
      }
      if (
        refusal.ground === 'source' &&
        shortcuts &&
        /batch_\d+_|cubekeeper/.test(refusal.failure.message) &&
        once('copy')
      ) {
        this.warnings.push(
          `The server cannot read the batch's copy, so partitions are rebuilt: ${refusal.failure.message}`,
        );
        work = { ...work, rebuild: "the server cannot read the batch's copy" };
        continue;
      }
      if (refusal.ground !== 'other' && refusal.ground !== 'transaction') return this.isolate(work, refusal.failure);
      if (refusal.ground === 'transaction' && once('transaction')) learned = { noTransactions: true };
      // The units are in doubt now, so the next try is without shortcuts in any case.
      else if (shortcuts && once('shortcuts')) learned = merges ? { noMerge: true } : {};
      else if (work.dimensions.length > 0 && !this.reloads(work) && once('split')) learned = { dimensionsFirst: true };
      else if (!this.style.schemaOrder && once('order')) learned = { schemaOrder: true };
      else if (!this.style.noTransactions && once('transaction')) learned = { noTransactions: true };
      else {
        this.style = known;
        return this.isolate(work, refusal.failure);
      }
      this.style = { ...this.style, ...learned };
      if (tried.size === 1) this.warnings.push(`A Batch was refused, and sent another way: ${refusal.failure.message}`);
    }
  }

  /** Puts on record the stamps of dimensions that were last processed before stamps were kept. */
  async noteDimensions(loaded: DatabaseState['loaded']): Promise<void> {
    this.unused = undefined;
    await inEpoch(this.services.warehouse, this.pass, (tx, database) => {
      database.state.loaded = { ...loaded, ...database.state.loaded };
      return saveDatabaseLedger(tx, this.pass.database, database);
    });
  }

  /** Each time that a Batch is overtaken it loses its shortcuts or a group, so the tries come to an end. */
  private async send(work: Work, learned?: ServerBehaviours): Promise<Written> {
    for (;;) {
      const snapshot = this.unused ?? (await readDatabaseSnapshot(this.services, this.pass));
      this.unused = undefined;
      const written = await write(this.services, this.pass, snapshot, work, this.style, learned);
      this.warnings.push(...written.warnings);
      if (!written.overtaken) return written;
    }
  }

  private async withoutHeldBack(work: Work): Promise<Work> {
    for (const dimension of work.dimensions) {
      if (dimension.heldBack) await this.failDimensions([dimension], new Failure('Failed', dimension.heldBack));
    }
    return { ...work, dimensions: work.dimensions.filter((each) => !each.heldBack) };
  }

  /** A ProcessFull of a dimension in use takes its cubes offline, unless their reload is in the same transaction. */
  private reloads({ dimensions }: Work): boolean {
    const live = new Set(this.first.model.dimensions.filter((each) => each.processed).map((each) => each.id));
    return dimensions.some(({ id, type }) => type === 'Full' && live.has(id));
  }

  private failedBefore({ changeSets }: Work): boolean {
    return changeSets.every(
      ({ key, id }) => this.first.managed.get(key)?.ledger.changeSets.find((changeSet) => changeSet.id === id)?.alone,
    );
  }

  private async updated(work: Work): Promise<DimensionWork[]> {
    const { model, managed, database } = (this.unused = await readDatabaseSnapshot(this.services, this.pass));
    const groups = work.changeSets.flatMap(({ key }) => managed.get(key)?.group ?? []);
    const forced = await dueDimensions(this.services.warehouse, model, database.state, {
      managed: [...managed.values()].map((managedGroup) => managedGroup.group),
      checked: groups,
      loading: groups,
      force: true,
      confirmDrop: this.pass.confirmDrop,
    });
    return [...forced, ...work.dimensions.filter(({ id }) => !forced.some((each) => each.id === id))];
  }

  private async dimensionsAlone(work: Work): Promise<Work> {
    const part = async (dimensions: DimensionWork[]): Promise<void> => {
      const { refusal } = await this.send({ changeSets: [], dimensions, reindex: false });
      if (refusal && dimensions.length === 1) await this.failDimensions(dimensions, refusal.failure);
      else if (refusal) for (const dimension of dimensions) await part([dimension]);
    };
    if (work.dimensions.length > 0) await part(work.dimensions);
    return { ...work, dimensions: [] };
  }

  private async isolate(work: Work, failure: Failure): Promise<void> {
    const hadDimensions = work.dimensions.length > 0;
    if (this.reloads(work)) await this.failDimensions(work.dimensions, failure);
    else await this.dimensionsAlone(work);
    const snapshot = (this.unused ??= await readDatabaseSnapshot(this.services, this.pass));
    const { reindex, reload } = snapshot.database.state;
    const owesIndexes = reindex.length + reload.length > 0;
    await this.bisect(work.changeSets, hadDimensions || owesIndexes ? undefined : failure);
    const { refusal } = await this.send({ changeSets: [], dimensions: [], reindex: true });
    if (refusal) await this.failDimensions([], refusal.failure);
  }

  /** `known` is how just these units have already failed. */
  private async bisect(all: ChangeSetRef[], known?: Failure): Promise<void> {
    const changeSets = all.filter(({ key }) => !this.abandoned.has(key));
    if (changeSets.length === 0) return;
    const failure = known ?? (await this.send({ changeSets, dimensions: [], reindex: false })).refusal?.failure;
    if (!failure) return;
    if (changeSets.length === 1) return this.failUnit(changeSets[0]!, failure);
    const groups = [...groupBy(changeSets, (changeSet) => changeSet.key).values()];
    const parts = groups.length > 1 ? groups : changeSets.map((changeSet) => [changeSet]);
    const half = Math.ceil(parts.length / 2);
    await this.bisect(parts.slice(0, half).flat());
    await this.bisect(parts.slice(half).flat());
  }

  private async failUnit({ key, id }: ChangeSetRef, { message }: Failure): Promise<void> {
    this.unused = undefined;
    await inEpoch(this.services.warehouse, this.pass, async (tx) => {
      const ledger = await readLedger(tx, key);
      const changeSet = ledger.changeSets.find((each) => each.id === id);
      if (!changeSet) return;
      changeSet.failure = message;
      // Units that failed in earlier passes do not count, or a few bad rows would starve all the rest.
      if (ledger.changeSets.filter((each) => each.failure && !each.alone).length >= MOST_FAILURES) {
        for (const rest of ledger.changeSets.filter((each) => !each.failure)) rest.untried = true;
        this.abandoned.add(key);
      }
      await saveLedgers(tx, [ledger]);
      const group = this.first.managed.get(key)?.group;
      const changes = [
        ...changeSet.puts.map((put) => ({ object: put.tag.name, action: put.method })),
        ...changeSet.drops.map((drop) => ({ object: drop.name, action: 'drop' })),
      ];
      await log(
        tx,
        this.pass,
        changes.map((change) => ({ ...change, group, failed: true, message })),
      );
    });
  }

  /** Without dimensions, it was the indexes or reloads that failed. None is tried again in this pass. */
  private async failDimensions(dimensions: DimensionWork[], { message }: Failure): Promise<void> {
    this.unused = undefined;
    await inEpoch(this.services.warehouse, this.pass, async (tx, database) => {
      const { state } = database;
      const { model, managed } = this.first;
      const failGroups = (groups: Group[], why: string): void => {
        const keys = new Map([...managed].map(([key, { group }]) => [group, key]));
        for (const group of groups) state.groupsFailed[keys.get(group) ?? groupPath(group)] ??= why;
      };
      for (const { id, name } of dimensions) {
        state.dimensionsFailed[id] = `Dimension ${name}: ${message}`;
        failGroups(model.dimensions.find((each) => each.id === id)?.usedBy ?? [], state.dimensionsFailed[id]);
        state.requestedTypes[id] = undefined;
      }
      if (dimensions.length === 0) {
        const at = (paths: string[]): Group[] => model.groups.filter((group) => paths.includes(groupPath(group)));
        const why =
          state.reload.length > 0
            ? `${list(at(state.reload).map(groupLabel))}, outside the config, could not be processed: ${message}`
            : `Indexes were not rebuilt: ${message} Process them with "cubekeeper process --type Indexes".`;
        failGroups(at([...state.reindex, ...state.reload]), why);
        Object.assign(state, { indexesFailed: why, reindex: [], reload: [] });
      }
      await saveDatabaseLedger(tx, this.pass.database, database);
      await log(
        tx,
        this.pass,
        dimensions.map(({ name, type }) => ({ object: name, action: `Process${type}`, failed: true, message })),
      );
    });
  }
}

// What administrators and other tools do to the server.
import { Failure } from '../../src/common/failure.ts';
import type { Backup, Sandbox } from '../../src/sandbox/sandbox.ts';
import type { Random } from '../chaos/random.ts';

const TMSL = { ProcessFull: 'full', ProcessClear: 'clearValues', ProcessIndexes: 'calculate' };
export type Job = keyof typeof TMSL | 'restore';

export class OtherTools {
  private readonly backups: Backup[] = [];

  constructor(
    private readonly sandbox: Sandbox,
    private readonly tabular: boolean,
    /** Hears of each job's end, which may be long after its start if it has to wait for a lock. */
    private readonly ended: (what: string, broke?: unknown) => void,
  ) {}

  backUp() {
    this.backups.push(this.sandbox.backup());
  }

  start(job: Job, group: string, random: Random) {
    const { what, running } = job === 'restore' ? this.restore(random) : this.processSomething(job, group, random);
    running.then(
      () => this.ended(what),
      // Its partition may have gone meanwhile, or its dimension may be behind.
      (error: unknown) => this.ended(`${what}, refused`, error instanceof Failure ? undefined : error),
    );
  }

  process(type: keyof typeof TMSL, group: string, partition?: string) {
    const tmsl = { refresh: { type: TMSL[type], objects: [{ database: 'Shop', table: group, partition }] } };
    const path =
      `<DatabaseID>Shop</DatabaseID><CubeID>Sales</CubeID><MeasureGroupID>${group}</MeasureGroupID>` +
      (partition ? `<PartitionID>${partition}</PartitionID>` : '');
    const command = this.tabular
      ? `<Statement>${JSON.stringify(tmsl)}</Statement>`
      : `<Process><Object>${path}</Object><Type>${type}</Type></Process>`;
    return this.sandbox.execute(command);
  }

  private restore(random: Random) {
    const index = random.between(0, this.backups.length - 1);
    return { what: `restore of backup ${index}`, running: this.sandbox.restore(this.backups[index]!) };
  }

  private processSomething(type: keyof typeof TMSL, group: string, random: Random) {
    const names = this.sandbox.state().partitions.flatMap((each) => (each.measureGroup === group ? each.name : []));
    const partition = random.chance(0.5) ? random.pick(names.sort()) : undefined;
    return { what: `${type} of ${partition ?? group}`, running: this.process(type, group, partition) };
  }
}

// What must be true of one measure group. It reads the simulator's state and the table, and never the ledger.
import { sum } from '../../src/common/collections.ts';
import type { Sandbox } from '../../src/sandbox/sandbox.ts';
import type { FactTable } from './etl.ts';
import { readRows } from './spelling.ts';

const copiesOf = (id: number, ids: number[]) => ids.filter((each) => each === id).length;
/** The product's promise, restated here so that a change to its own rule shows. */
const isLargeLoss = (lost: number, of: number) => lost > 0 && (lost === of || (lost > 10 && lost > of / 10));

export class Oracle {
  private before: number[] = [];

  constructor(
    readonly table: FactTable,
    private readonly sandbox: Sandbox,
  ) {}

  beforeCommit() {
    this.before = this.heldRows();
  }

  /** Another tool can double a moved row by processing one partition alone, so only new copies count against us. */
  async afterCommit() {
    const { before } = this;
    const after = this.heldRows();
    const doubled = after.filter((id) => copiesOf(id, after) > Math.max(1, copiesOf(id, before)));
    if (doubled.length > 0) this.fail(`a commit doubled rows ${[...new Set(doubled)].join(', ')}`);

    const taken = this.table.away.filter(({ id }) => before.includes(id) && !after.includes(id));
    const lost = Math.min(taken.length, before.length - after.length);
    if (isLargeLoss(lost, before.length)) this.fail(`a commit took ${lost} of ${before.length} rows during a reload`);
  }

  /** After a success with ETL at rest. An audit and a request are `thorough`: they owe every edit. */
  async afterSuccess(thorough: boolean) {
    const { table } = this;
    const { staging, name } = table.setting;
    if (staging && (await table.rows(staging)).length > 0) this.fail('rows are left in staging');
    const idle = this.partitions().find((each) => !each.processed);
    if (idle) this.fail(`"${idle.name}" is not processed`);

    if (thorough) table.editedUnseen = false;
    if (staging && table.editedUnseen) return;
    const [held, rows] = [this.heldRows(), await table.rows()];
    const missing = rows.map(({ id }) => id).filter((id) => !held.includes(id));
    const extra = held.filter((id, i) => held.indexOf(id) < i || !rows.some((row) => row.id === id));
    const difference = `the cube lacks rows [${missing.join(', ')}], and has [${extra.join(', ')}] too many`;
    if (held.length !== rows.length) this.fail(difference);

    if (table.editedUnseen) return;
    if (missing.length > 0) this.fail(difference);
    const inCube = sum(this.partitions(), ({ sums }) => sums[`${name} amount`]!);
    const inTable = sum(rows, ({ amount }) => amount);
    if (inCube !== inTable) this.fail(`the amount is ${inCube} in the cube and ${inTable} in the table`);
    table.deleted = 0;
  }

  /** Whether enough rows have gone for good that a pass may ask for confirmation. A restore brings old ones back. */
  async mayAskToConfirm() {
    const ids = new Set((await this.table.rows()).map(({ id }) => id));
    const gone = this.table.deleted + this.heldRows().filter((id) => !ids.has(id)).length;
    return isLargeLoss(gone, gone + ids.size);
  }

  private partitions() {
    return this.sandbox.state().partitions.filter((each) => each.measureGroup === this.table.setting.name);
  }

  private heldRows = () => this.partitions().flatMap(readRows);

  private fail(what: string): never {
    throw new Error(`${this.table.setting.name}: ${what}.`);
  }
}

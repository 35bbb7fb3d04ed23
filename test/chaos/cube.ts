// One database on a simulator of its own, with its oracle and its second tool.
import { type Sandbox, startSandbox } from '../../src/sandbox/sandbox.ts';
import type { Warehouse } from '../../src/warehouse/db.ts';
import { type Database, modelOf } from './model.ts';
import { Oracle } from './oracle.ts';
import { OtherTool } from './other-tool.ts';

export class Cube {
  /** Only the workers'. */
  commits = 0;
  readonly url: string;
  readonly oracle: Oracle;
  readonly tool: OtherTool;

  static async start(database: Database, warehouse: Warehouse) {
    return new Cube(database, await startSandbox({ model: modelOf(database), warehouse }));
  }

  private constructor(
    readonly database: Database,
    readonly sandbox: Sandbox,
  ) {
    this.url = sandbox.url;
    this.oracle = new Oracle(database, sandbox);
    this.tool = new OtherTool(database, sandbox, this.oracle);
  }

  /** Call it at each commit that came over HTTP. Tells whether that was a worker's. */
  noteCommit() {
    // Thrown outside the simulator's hook, where it ends the run at once and cannot pass for the server's error.
    queueMicrotask(() => this.oracle.checkCommit());
    const byWorker = !this.tool.holdsLock;
    this.tool.holdsLock = false;
    if (byWorker) this.commits++;
    return byWorker;
  }

  async redeploy() {
    await this.sandbox.redeploy();
    this.oracle.checkCommit({ empties: true });
  }
}

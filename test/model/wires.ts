// Stands between the worker, the simulator and the warehouse, so that something can strike in the middle of a pass.
import { setImmediate as nextTurn } from 'node:timers/promises';
import pLimit from 'p-limit';
import { Failure } from '../../src/common/failure.ts';
import type { InterceptedRequest, Interception } from '../../src/sandbox/hooks.ts';
import type { Warehouse } from '../../src/warehouse/db.ts';

/** Any XMLA request, a Batch, the request after a Batch, a CommitTransaction, or one of the worker's SQL transactions. */
export type Point = 'request' | 'batch' | 'after batch' | 'commit' | 'transaction';

/** A `crash` cuts the worker off until its step is tried again. A `death` ends the pass as well. */
export type Fault = 'lost request' | 'lost reply' | 'crash' | 'crash after' | 'death' | 'death after';

export interface Strike {
  point: Point;
  /** It strikes when the pass reaches its point for this time, counting from one. */
  nth: number;
  act(): Promise<Fault | undefined>;
}

export class Died extends Error {}

const cut = () => new Failure('Unreachable', 'The connection was cut.');

export class Wires {
  private strikes: Strike[] = [];
  /** The last XMLA request to arrive was a Batch. */
  afterBatch = false;
  private down?: 'crash' | 'death';
  private readonly requests = pLimit(1);
  private readonly loads = pLimit(1);

  constructor(private readonly warehouse: Warehouse) {}

  /** For the next pass. */
  arm(strikes: Strike[]) {
    this.strikes = strikes.map((strike) => ({ ...strike }));
    [this.afterBatch, this.down] = [false, undefined];
  }

  beforeStep() {
    if (this.down === 'death') throw new Died();
    this.down = undefined;
  }

  /** Waits until every command on the server has ended, or waits for a lock. */
  async settle() {
    do {
      await this.loads(() => undefined);
      await nextTurn();
    } while (this.loads.activeCount + this.loads.pendingCount > 0);
  }

  intercept = ({ body, write }: InterceptedRequest): Promise<Interception> =>
    this.requests(async () => {
      const commit = body.includes('<CommitTransaction');
      const points: Point[] = ['request'];
      if (write) points.push(commit ? 'commit' : 'batch');
      if (this.afterBatch) points.push('after batch');
      this.afterBatch = write && !commit;
      await this.settle();
      const loses = await this.reach(points);
      return loses && (`drop-${loses}` as const);
    });

  /** The simulator's warehouse. Only its queries take time, so `settle` watches them. */
  forServer(): Warehouse {
    const { warehouse } = this;
    return {
      ...warehouse,
      query: (statement) => this.loads(() => warehouse.query(statement)),
      columns: (query) => this.loads(() => warehouse.columns(query)),
    };
  }

  forWorker(): Warehouse {
    const { warehouse } = this;
    const ifUp = <T>(call: () => Promise<T>) => (this.down ? Promise.reject(cut()) : call());
    return {
      ...warehouse,
      query: (statement) => ifUp(() => warehouse.query(statement)),
      run: (statement) => ifUp(() => warehouse.run(statement)),
      transaction: async (work) => {
        const loses = await this.reach(['transaction']);
        if (loses === 'before' && this.down) throw cut();
        const result = await warehouse.transaction(async (tx) => {
          const value = await work(tx);
          if (loses === 'before') throw cut();
          return value;
        });
        if (loses) throw cut();
        return result;
      },
    };
  }

  /** Lets whatever is due here strike. Says whether the connection is cut before the call takes effect, or after. */
  private async reach(points: Point[]): Promise<'before' | 'after' | undefined> {
    if (this.down) return 'before';
    let fault: Fault | undefined;
    for (const strike of this.strikes) {
      if (points.includes(strike.point) && --strike.nth === 0) fault = (await strike.act()) ?? fault;
    }
    if (!fault) return undefined;
    this.down = (['crash', 'death'] as const).find((kind) => fault.startsWith(kind));
    return fault === 'lost reply' || fault.endsWith('after') ? 'after' : 'before';
  }
}

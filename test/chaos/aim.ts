// Stops a simulator at a chosen moment of a worker's request, so that a fault lands exactly there.
import type { Interception } from '../../src/sandbox/hooks.ts';
import type { Cube } from './cube.ts';
import { APPLICATION } from './other-tool.ts';

export const WRITE_MOMENTS = ['write arrives', 'before commit', 'after commit'] as const;
export type Moment = (typeof WRITE_MOMENTS)[number] | 'read arrives';

export interface Held {
  cube: Cube;
  moment: Moment;
  /** Of a request that arrives. */
  body?: string;
  release(interception?: Interception): void;
}

export class Aim {
  private armed?: { moments: readonly Moment[]; caught(held?: Held): void };

  constructor(cubes: Cube[]) {
    for (const cube of cubes) {
      const { hooks } = cube.sandbox;
      hooks.intercept = ({ write, body }) =>
        body.includes(APPLICATION) ? undefined : this.reach(cube, write ? 'write arrives' : 'read arrives', body);
      hooks.beforeCommit = () => !cube.tool.holdsLock && this.reach(cube, 'before commit');
      hooks.afterCommit = () => cube.noteCommit() && this.reach(cube, 'after commit');
    }
  }

  /** Gives nothing if none of the moments comes in time. */
  async hold(moments: readonly Moment[], withinMs: number) {
    let timer: NodeJS.Timeout | undefined;
    const held = await new Promise<Held | undefined>((caught) => {
      this.armed = { moments, caught };
      timer = setTimeout(caught, withinMs);
    });
    clearTimeout(timer);
    this.armed = undefined;
    return held;
  }

  private async reach(cube: Cube, moment: Moment, body?: string) {
    const { armed } = this;
    if (!armed?.moments.includes(moment)) return undefined;
    this.armed = undefined;
    return new Promise<Interception>((release) => armed.caught({ cube, moment, body, release }));
  }
}

// Stops the simulator at a chosen moment of a request, so that a fault lands exactly there.
import type { Hooks, Interception } from '../../src/sandbox/hooks.ts';

export const WRITE_MOMENTS = ['write arrives', 'before commit', 'after commit'] as const;
export type Moment = (typeof WRITE_MOMENTS)[number] | 'read arrives';

export interface Held {
  moment: Moment;
  release(interception?: Interception): void;
}

export class Aim {
  private armed?: { moments: readonly Moment[]; caught(held?: Held): void };

  constructor(hooks: Hooks, onCommit: () => void) {
    hooks.intercept = ({ write }) => this.reach(write ? 'write arrives' : 'read arrives');
    hooks.beforeCommit = () => this.reach('before commit');
    hooks.afterCommit = () => (onCommit(), this.reach('after commit'));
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

  private async reach(moment: Moment) {
    const { armed } = this;
    if (!armed?.moments.includes(moment)) return undefined;
    this.armed = undefined;
    return new Promise<Interception>((release) => armed.caught({ moment, release }));
  }
}

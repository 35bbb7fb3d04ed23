export class Random {
  constructor(private state: number) {}

  /** From 0 up to 1, by a linear congruential generator. */
  next() {
    this.state = (Math.imul(this.state, 1_664_525) + 1_013_904_223) >>> 0;
    return this.state / 2 ** 32;
  }

  between(least: number, most: number) {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  chance(share: number) {
    return this.next() < share;
  }

  pick<T>(items: readonly T[]) {
    return items[this.between(0, items.length - 1)]!;
  }

  /** A stream of its own, so that one party's timing does not change another's draws. */
  fork() {
    return new Random(Math.imul(this.between(0, 2 ** 32 - 1), 0x9e37_79b1));
  }
}

// Which partitions a group's settings call for, as of one instant.
import { type Calendar, type Grain, GRAINS, type Period } from './calendar.ts';
import { END, EVERYTHING, FIRST_DATE, type Range } from './ranges.ts';

/** A place for one partition. It gets one only if it has rows. */
export interface Slot extends Range {
  label: string;
  /** The whole period, of which a slot that is still growing covers the start. */
  period?: Period;
}

/** Cuts a column's values into slots, as of one instant. */
export interface Layout {
  /** The partition key, which says what ticks mean. A partition cut by another key cannot be compared, only replaced. */
  keyId: string;
  /** Changes with the settings that move boundaries. */
  id: string;
  /** Rows before this tick have expired. */
  keepFrom: number;
  /** Where the catch-all would start if it were made now. */
  horizon: number;
  /** The periods in which retention is counted. */
  expiryPeriod?: (tick: number) => Period;
  /** The period, of any of the layout's grains, that a partition was made for. */
  periodLabelled?: (label: string, tick: number) => Period | undefined;
  /** The slot of a tick between `keepFrom` and the catch-all. */
  slotAt: (tick: number) => Slot;
  /** For a layout with a fixed number of partitions: its slots once the catch-all has moved on to a later horizon. */
  slotsUpTo?: (horizon: number) => (tick: number) => Slot;
}

export interface Span {
  amount: number;
  unit: Grain;
}

export interface RollingSettings {
  grain: Grain | 'all';
  recent?: Partial<Record<Grain, number>>;
  retention?: Span;
}

/** The layout's grains that are periods, coarsest first. */
export function listGrains({ grain, recent = {} }: RollingSettings): Grain[] {
  return GRAINS.filter((each) => each === grain || recent[each]).reverse();
}

export function rollingLayout(keyId: string, settings: RollingSettings, calendar: Calendar, asOf: number): Layout {
  const { grain, recent = {}, retention } = settings;
  const now = calendar.tickAt(asOf);
  const grains = listGrains(settings);
  const expiryPeriod = (tick: number): Period => calendar.periodAt(grains[0] ?? 'day', tick);
  const expiry = retention ? expiryPeriod(calendar.before(now, retention.amount, retention.unit)).from : FIRST_DATE;
  const keepFrom = Math.max(FIRST_DATE, expiry);

  function slotsAsOf(present: number): (tick: number) => Slot {
    // Each recent tier runs from its oldest period to the start of the next finer tier.
    const tiers: (Range & { grain: Grain })[] = [];
    let settledUntil = END;
    for (const tier of grains.filter((each) => each !== grain).reverse()) {
      let oldest = calendar.periodAt(tier, present);
      for (let kept = 1; (kept < recent[tier]! || oldest.from > settledUntil) && oldest.from > keepFrom; kept++) {
        oldest = calendar.periodAt(tier, oldest.from - 1);
      }
      tiers.push({ grain: tier, from: oldest.from, to: settledUntil });
      settledUntil = oldest.from;
    }
    return (tick) => {
      const tier = tiers.find((each) => each.from <= tick) ?? { grain, to: settledUntil };
      if (tier.grain === 'all') return { from: keepFrom, to: tier.to, label: '0000 settled' };
      const period = calendar.periodAt(tier.grain, tick);
      return { from: Math.max(period.from, keepFrom), to: Math.min(period.to, tier.to), label: period.label, period };
    };
  }

  return {
    keyId,
    id: [grain, ...grains.map((each) => `${each} ${recent[each] ?? ''}`.trim())].join(', '),
    keepFrom,
    horizon: calendar.periodAt(grains.at(-1) ?? 'day', now).to,
    expiryPeriod,
    periodLabelled: (label, tick) => grains.map((each) => calendar.periodAt(each, tick)).find((p) => p.label === label),
    slotAt: slotsAsOf(now),
    slotsUpTo: grain === 'all' ? (horizon) => slotsAsOf(horizon - 1) : undefined,
  };
}

/** The outer buckets are open-ended, so every tick has a slot. Labels hold the count, so a new one reuses no name. */
export function hashLayout(keyId: string, count: number): Layout {
  const slotAt = (tick: number): Slot => {
    const bucket = Math.min(Math.max(tick, 0), count - 1);
    const number = String(bucket + 1).padStart(String(count).length, '0');
    return {
      from: bucket === 0 ? -END : bucket,
      to: bucket === count - 1 ? END : bucket + 1,
      label: `${number} of ${count}`,
    };
  };
  return { keyId, id: 'hash', keepFrom: -END, horizon: END, slotAt };
}

export function singleLayout(): Layout {
  const slot = { ...EVERYTHING, label: 'all' };
  return { keyId: 'none', id: 'single', keepFrom: -END, horizon: END, slotAt: () => slot };
}

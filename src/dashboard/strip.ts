// Lays a group's partitions out from 0 to 1, for the terminal and the page alike.
import { chunks, sum } from '../common/collections.ts';
import { DAY } from '../planning/ranges.ts';
import { PARTITION_STATES, type PartitionState, type PartitionStatus } from './status.ts';

export interface Bar {
  left: number;
  right: number;
  /** From 0 to 1. It rises with the rows. */
  height: number;
  state: PartitionState;
  /** Neighbours share a bar where there are too many to draw. */
  partitions: PartitionStatus[];
}

/** Widths grow with this power of the duration, so that an hour stays visible beside a year. */
const STRETCH = 0.2;

const tick = (bound: string | undefined): number => (bound ? Date.parse(`${bound}Z`) : NaN);

export function worst(items: { state: PartitionState }[]): PartitionState {
  return PARTITION_STATES.find((state) => items.some((item) => item.state === state))!;
}

/** Partitions without dates come out side by side, and equally wide. */
export function buildBars(partitions: PartitionStatus[], most: number): Bar[] {
  let [position, reach] = [0, -Infinity];
  const placed = partitions.map((partition) => {
    const [from, to] = [tick(partition.from), tick(partition.to)];
    const duration = to - from || DAY;
    const width = duration ** STRETCH;
    // A gap is on its neighbour's scale, but a stray date from a century ago must not squeeze out the rest.
    if (from > reach && reach > -Infinity) position += width * Math.min((from - reach) / duration, 3);
    if (to > reach) reach = to;
    return { partition, left: position, right: (position += width) };
  });
  const bars = chunks(placed, Math.ceil(placed.length / most) || 1).map((chunk) => {
    const members = chunk.map((each) => each.partition);
    return {
      left: chunk[0]!.left / position,
      right: chunk.at(-1)!.right / position,
      height: Math.sqrt(sum(members, (each) => each.rows) / members.length),
      state: worst(members),
      partitions: members,
    };
  });
  const tallest = Math.max(1, ...bars.map((bar) => bar.height));
  return bars.map((bar) => ({ ...bar, height: bar.height / tallest }));
}

export interface Label {
  left: number;
  text: string;
}

/** Each starts where its bar does. `room` is the share of the strip that one character takes. */
export function placeLabels(bars: Bar[], room: number): Label[] {
  const labels: Label[] = [];
  let free = 0;
  let day: string | undefined;
  for (const { left, partitions } of bars) {
    const text = writeLabel(partitions[0]!, day);
    if (left < free || left + text.length * room > 1) continue;
    labels.push({ left, text });
    day = partitions[0]!.from?.slice(0, 10);
    free = left + (text.length + 2) * room;
  }
  return labels;
}

/** `day` is that of the label before, and need not be repeated. */
function writeLabel({ name, from, to }: PartitionStatus, day: string | undefined): string {
  if (!from) return to ? 'earlier' : name.length > 24 ? `…${name.slice(-23)}` : name;
  if (!from.endsWith('T00:00')) return from.slice(0, 10) === day ? from.slice(11) : from.replace('T', ' ');
  return from.slice(0, from.endsWith('-01T00:00') && tick(to) - tick(from) >= 28 * DAY ? 7 : 10);
}

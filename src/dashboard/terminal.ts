import { count, groupLabel } from '../common/text.ts';
import type { GroupStatus, Status } from './status.ts';
import { type Bar, buildBars, placeLabels, worst } from './strip.ts';
import { ago, describeBacklog, describeOutcome, describeProven, listNotices, writeHeadline } from './words.ts';

const BLOCKS = '▁▂▃▄▅▆▇█';
const MARKS = { pending: '░', failed: 'X' };
const WIDEST = 120;

export function drawStatus(status: Status, columns: number): string[] {
  const width = Math.max(30, Math.min(columns, WIDEST) - 3);
  return [
    writeHeadline(status).text,
    ...listNotices(status).map((notice) => notice.text),
    ...status.databases.map(({ name, lastPass, openRequests }) => {
      const pass = lastPass
        ? `last pass ${ago(lastPass.finishedAt, status)}, ${describeOutcome(lastPass)}`
        : 'no pass yet';
      return `${name}: ${pass}; ${count(openRequests, 'open request')}`;
    }),
    ...status.groups.flatMap((group) => ['', ...drawGroup(group, status, width)]),
    '',
    `${BLOCKS[0]}${BLOCKS[3]}${BLOCKS[7]} rows loaded   ${MARKS.pending} pending   ${MARKS.failed} failed`,
  ];
}

function drawGroup(group: GroupStatus, status: Status, width: number): string[] {
  const backlog = describeBacklog(group);
  const facts = [
    group.lastSuccess ? `refreshed ${ago(group.lastSuccess, status)}` : 'never refreshed',
    `${count(group.rows, 'row')} in ${count(group.partitions.length, 'partition')}`,
    ...(backlog ? [`${backlog} in staging`] : []),
  ];
  const bars = buildBars(group.partitions, width);
  const details = [
    facts.join(', '),
    ...(bars.length > 0 ? [drawBars(bars, width), drawLabels(bars, width)] : []),
    describeProven(group, status),
    ...(group.lastError ? [`Error: ${group.lastError}`] : []),
    ...group.warnings.map((warning) => `Warning: ${warning}`),
  ];
  const title = `${status.databases.length > 1 ? `${group.database}: ` : ''}${groupLabel(group)}  [${group.state}]`;
  return [title, ...details.map((line) => `  ${line}`)];
}

const columnAt = (position: number, width: number): number => Math.min(width - 1, Math.round(position * width));

function drawBars(bars: Bar[], width: number): string {
  const cells = Array.from({ length: width }, (): Bar[] => []);
  for (const bar of bars) {
    const [first, end] = [columnAt(bar.left, width), Math.round(bar.right * width)];
    // Where there is room, a blank column parts one partition from the next.
    const last = Math.max(first, end - (bars.length * 3 <= width ? 2 : 1));
    for (let column = first; column <= last; column++) cells[column]!.push(bar);
  }
  const glyph = (cell: Bar[]): string => {
    const state = worst(cell);
    if (state !== 'loaded') return MARKS[state];
    return BLOCKS[Math.round(Math.max(...cell.map((bar) => bar.height)) * (BLOCKS.length - 1))]!;
  };
  return cells
    .map((cell) => (cell.length > 0 ? glyph(cell) : ' '))
    .join('')
    .trimEnd();
}

function drawLabels(bars: Bar[], width: number): string {
  return placeLabels(bars, 1 / width).reduce((line, { left, text }) => line.padEnd(columnAt(left, width)) + text, '');
}

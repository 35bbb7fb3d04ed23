// The phrases that the terminal and the page share.
import { count, list } from '../common/text.ts';
import { DAY, HOUR, MINUTE } from '../planning/ranges.ts';
import { type GroupStatus, MOST_BACKLOG, type PassStatus, type Status } from './status.ts';

export function duration(from: string, to: string): string {
  const ms = Math.max(0, Date.parse(to) - Date.parse(from));
  if (ms < 2 * MINUTE) return `${Math.round(ms / 1000)} s`;
  if (ms < 2 * HOUR) return `${Math.floor(ms / MINUTE)} min`;
  return ms < 2 * DAY ? `${Math.floor(ms / HOUR)} h` : `${Math.floor(ms / DAY)} days`;
}

export function ago(time: string | undefined, { readAt }: Status): string {
  return time ? `${duration(time, readAt)} ago` : 'never';
}

export function describeBacklog({ backlog }: GroupStatus): string | undefined {
  if (backlog === undefined) return undefined;
  return backlog.toLocaleString('en') + (backlog >= MOST_BACKLOG ? '+' : '');
}

export function describeProven({ proven }: GroupStatus, status: Status): string {
  const parts = [
    proven.totalsAt && `the totals of ${list(proven.measures, 3)} ${ago(proven.totalsAt, status)}`,
    proven.rowCountAt && `the table's row count ${ago(proven.rowCountAt, status)}`,
    proven.everyPeriodAt && `every period ${ago(proven.everyPeriodAt, status)}`,
  ].filter(Boolean);
  return [parts.length > 0 ? `Proven: ${parts.join('; ')}.` : 'Nothing is proven yet.', proven.limit]
    .filter(Boolean)
    .join(' ');
}

export function describeOutcome({ status, commits, rowsLoaded }: PassStatus): string {
  if (status !== 'done') return status;
  return commits === 0 ? 'nothing to do' : `${count(rowsLoaded, 'row')} in ${count(commits, 'commit')}`;
}

interface Notice {
  level: 'failing' | 'warning';
  text: string;
}

/** What is wrong with a database as a whole. */
export function listNotices({ databases, groups }: Status): Notice[] {
  return databases.flatMap(({ name, paused, keeperError, lastPass }) => {
    const notices: Notice[] = [];
    if (lastPass?.status === 'failed' && !groups.some((group) => group.lastError === lastPass.message)) {
      notices.push({ level: 'failing', text: `The last pass of ${name} failed: ${lastPass.message}` });
    }
    if (paused) notices.push({ level: 'warning', text: `${name} is paused. No pass starts until it is resumed.` });
    if (keeperError) notices.push({ level: 'warning', text: `Whether ${name} is paused is unknown. ${keeperError}` });
    return notices;
  });
}

export function writeHeadline({ databases, groups }: Status): { level: Notice['level'] | 'ok'; text: string } {
  const active = groups.filter((group) => group.state !== 'inactive');
  const among = (n: number, what: string): string => `${n} of ${count(active.length, 'measure group')} ${what}`;
  const failing = active.filter((group) => group.state === 'failing').length;
  const unrefreshed = active.filter((group) => !group.lastSuccess).length;
  if (failing > 0) return { level: 'failing', text: among(failing, 'failing') };
  if (databases.some((each) => each.lastPass?.status === 'failed')) {
    return { level: 'failing', text: 'The last pass failed' };
  }
  if (databases.some((each) => each.paused)) return { level: 'warning', text: 'Paused' };
  if (databases.some((each) => each.keeperError)) return { level: 'warning', text: 'No answer through Temporal' };
  if (active.length === 0) return { level: 'warning', text: 'No active measure groups' };
  if (unrefreshed > 0) return { level: 'warning', text: among(unrefreshed, 'not refreshed yet') };
  return { level: 'ok', text: `${count(active.length, 'measure group')}, none failing` };
}

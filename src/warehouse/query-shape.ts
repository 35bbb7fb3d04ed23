// What a partition query does to its rows, as far as its structure tells. Any doubt counts against the query.
import { sum } from '../common/collections.ts';
import { badInput } from '../common/failure.ts';
import { listOwnTokens } from '../sql/nodes.ts';
import { listBranches } from '../sql/parse.ts';
import { countFactReads, findReach } from '../sql/reach.ts';
import { type Escape, escapes } from '../sql/rows.ts';
import { mixesRows } from '../sql/select-effects.ts';
import type { Body, Branch, From, Select } from '../sql/syntax.ts';
import { isFilter, isTable } from '../sql/tokens.ts';
import { type Table, tableLabel } from './tables.ts';
import { listFromItems, type Template } from './template.ts';

/** The cause, and the cure. */
const ESCAPES: Record<Escape, [string, string]> = {
  or: ['The query has an OR beside {{filter}}', 'Write WHERE {{filter}} AND (a OR b).'],
  wrapped: [
    'The query has {{filter}} under NOT, or inside a CASE, a function or a comparison',
    'Let it stand alone: WHERE {{filter}} AND (the rest).',
  ],
  subquery: [
    'The query has {{filter}} only in a subquery of a condition',
    'Add it to the WHERE of the SELECT that returns the rows.',
  ],
  union: ['Each side of a UNION in the query needs {{filter}}, and one has none', "Add it to that side's WHERE."],
  except: ['The query has {{filter}} only after EXCEPT', 'Add it to the WHERE of the SELECT before EXCEPT.'],
  join: [
    'The query has {{filter}} only in the ON or on the optional side of an outer, SEMI, ANTI or ASOF join',
    'Move it to the WHERE after the join.',
  ],
  groupByAll: ['The query has GROUP BY ALL, which brings back the groups that {{filter}} leaves out', 'Remove ALL.'],
  shared: [
    'The query joins the rows that {{filter}} selects to unfiltered rows, and may return those',
    'Read the rows to return first, as FROM {{table}} ... WHERE {{filter}}, and look other values up in subqueries.',
  ],
  absent: [
    'The query has {{filter}} only where it limits no rows, such as a select list or a WITH that is not read',
    'Put it in the WHERE of the SELECT that returns the rows.',
  ],
};

/** Refuses a query that might put one row in several partitions. */
export function ensureFiltered({ statement, table }: Template): void {
  const reach = findReach(statement.query, table.name);
  if (!escapes(reach)) return;
  const [cause, cure] = ESCAPES[reach];
  throw badInput(`${cause}, so one row could be in several partitions. ${cure}`);
}

/**
 * Refuses a fingerprint query in which rows of other days could hide a change to one day. It may read other tables
 * unfiltered, since it loads no rows, but each SELECT that reads the table or has {{filter}} must be limited by it.
 */
export function ensureFingerprintFiltered({ statement, table }: Template): void {
  const whole = findReach(statement.query, table.name);
  if (!escapes(whole)) return;
  const escape = statement.branches
    .filter((branch) => countReads(branch, table) > 0 || listOwnTokens(branch.nodes).some(isFilter))
    .map((body) => findReach({ ctes: [], recursive: false, body }, table.name))
    .find(escapes);
  if (!escape) return;
  const [cause, cure] = ESCAPES[escape === 'absent' ? whole : escape];
  throw badInput(`The fingerprint of ${tableLabel(table)} could miss a change. ${cause}. ${cure}`);
}

/**
 * Whether each output row comes from rows of one date, so that the date can be selected beside it. Aggregates are
 * left to the server, which refuses that extra column unless the query groups by it.
 */
export function keepsDates({ statement, outermost, tokens }: Template): boolean {
  const { body } = statement.query;
  const countFilters = ({ clauses }: Select): number =>
    listOwnTokens(clauses.where?.nodes ?? []).filter(isFilter).length;
  return (
    onlyConcatenates(body) &&
    outermost.length === listBranches(body).length &&
    sum(outermost, countFilters) === tokens.filter(isFilter).length &&
    outermost.every((select) => countFilters(select) > 0 && !mixesRows(select))
  );
}

function onlyConcatenates(body: Body): boolean {
  if (body.kind !== 'set') return true;
  const unions = body.rest.every((step) => step.operator === 'union' && step.all && onlyConcatenates(step.body));
  return unions && onlyConcatenates(body.first);
}

/** Whether a query that keeps dates gives, for a table's new rows alone, just what they add to its output. */
export function worksRowByRow(template: Template, table: Table): boolean {
  const { body } = template.statement.query;
  if (body.kind !== 'select' || !template.outermost.includes(body) || body.clauses.group) return false;
  return timesRead(template, table) === 1 && isDrivenByTable(body.from!);
}

/** Whether each row comes from a row of `{{table}}`. An outer join can return rows that have none. */
function isDrivenByTable(from: From): boolean {
  if (from.kind === 'item') return from.source.kind === 'table' && isTable(from.source.parts[0]);
  if (from.rest.some(({ type }) => type === 'right' || type === 'full')) return false;
  return isDrivenByTable(from.first) || from.rest.some((join) => join.type === 'inner' && isDrivenByTable(join.from));
}

/** How often the query reads the table, as `{{table}}` or by its name. */
export function timesRead({ statement, reads }: Template, table: Table): number {
  return Math.max(
    reads.length,
    sum(statement.branches, (branch) => countReads(branch, table)),
  );
}

function countReads(branch: Branch, table: Table): number {
  const sources = branch.kind === 'select' ? listFromItems(branch).map((item) => item.source) : [branch];
  return sum(sources, (source) => countFactReads(source, table.name.toLowerCase()));
}

// The text of a first config.
import { count, list } from '../../common/text.ts';
import type { ServerConfig } from '../../config/settings.ts';
import { utc } from '../../planning/calendar.ts';
import { quoteInBrackets } from '../../sql/names.ts';
import type { Proposal } from './proposal.ts';

export const PASSWORD_VARIABLE = 'OLAP_PASSWORD';

export interface Draft {
  text: string;
  /** The environment variables that it reads. */
  variables: string[];
}

/** Without `server`, the address is left to the environment. `schema` is the address of the JSON Schema. */
export function draftConfig(database: string, proposals: Proposal[], schema: string, server?: ServerConfig): Draft {
  const variables: string[] = [];
  const variable = (name: string): string => (variables.push(name), `\${${name}}`);
  const { url, password, ...login } = server ?? {};
  const kept = proposals.some((each) => !each.obstacle);
  const lines = [
    `# yaml-language-server: $schema=${schema}`,
    '# A draft from "cubekeeper init". Check each entry, then run doctor, apply and plan.',
    '',
    '# Server=host;Database=name;User Id=name;Password=... or postgres://...',
    `warehouse: ${variable('WAREHOUSE')}`,
    'databases:',
    `  ${quoted(database)}:`,
    '    server:',
    // The query of an address may hold a token.
    `      url: ${url && !url.includes('?') ? value(url) : variable('OLAP_URL')}`,
    ...Object.entries<string | undefined>(login).flatMap(([key, text]) =>
      text ? [`      ${key}: ${value(text)}`] : [],
    ),
    ...(password ? [`      password: ${variable(PASSWORD_VARIABLE)}`] : []),
    "    timeZone: UTC # The zone that the warehouse's dates are in, such as Europe/Madrid.",
    "    # schedule: '*/15 * * * *' # Without one, passes run only on request.",
    `    measureGroups:${kept ? '' : ' []'}`,
    ...proposals.flatMap((each) => [
      ...(each.obstacle ? leftOut(each) : entry(each)).map((line) => `      ${line}`),
      '',
    ]),
  ];
  return { text: lines.join('\n'), variables };
}

function entry({ group, table, query, by, adopts, replaces, filtered }: Proposal): string[] {
  const others = (group.sourceHints?.dateColumns ?? []).map(({ name }) => name).filter((name) => name !== by?.name);
  const limit = group.capabilities.partitionLimit;
  const layout = limit ? 'grain: all, recent: { month: 1 }' : 'grain: month';
  const day = (tick: number): string => utc(tick).toISODate()!;
  const body = [
    filtered && comment('Every row of the table is loaded, including any that no partition selects today.'),
    `table: ${value(tableName(table!))}`,
    query && `query: ${value(query)}`,
    '# staging: stage.Name # If ETL inserts into a staging table, its rows are moved and appended.',
    !by &&
      comment(
        `The ${limit === 1 ? 'edition allows no more' : 'model shows no date column'}, so the group has one partition.`,
      ),
    by && others.length > 0 && comment(`Other date columns: ${list(others)}.`),
    by?.integer && comment(`Check that ${by.name} spells dates, as in ${by.monthly ? '202601' : '20260131'}.`),
    by && limit && comment(`The server's edition allows ${count(limit, 'partition')}.`),
    by && `partitions: { by: ${value(by.name)}, ${layout}${by.monthly ? ', key: yyyymm' : ''} }`,
    adopts.length > 0 &&
      'adopts: # Kept without a reload if they hold just the rows of these days, both ends included.',
    ...adopts.map(({ name, from, to }) => {
      return `  - { name: ${value(name)}${from > -Infinity ? `, from: ${day(from)}` : ''}, to: ${day(to - 1)} }`;
    }),
    replaces.length > 0 && 'replaces: # Deleted in the transaction that loads their successors.',
    ...replaces.map(
      ({ name, reason }) => `  - ${value(name)}${reason ? ` ${comment(`Not adopted: ${reason}.`)}` : ''}`,
    ),
  ];
  return item(group, body);
}

function item({ cube, name }: Proposal['group'], body: (string | false | 0 | undefined)[]): string[] {
  return [cube && `cube: ${value(cube)}`, `name: ${value(name)}`, ...body]
    .filter(Boolean)
    .map((line, i) => `${i === 0 ? '-' : ' '} ${line}`);
}

function leftOut({ group, table, obstacle }: Proposal): string[] {
  return [
    `Left out, because ${obstacle}.`,
    ...(group.sourceHints?.obstacle || group.partitions.length === 0
      ? []
      : ['To keep it, give it a table and a query that selects its rows, or use "partitions: listed".']),
    ...item(group, [table && `table: ${value(tableName(table))}`]),
  ].map(comment);
}

function tableName({ schema, name }: NonNullable<Proposal['table']>): string {
  return [...(schema ? [schema] : []), name]
    .map((part) => (/^\w+$/.test(part) ? part : quoteInBrackets(part)))
    .join('.');
}

const comment = (text: string): string => `# ${text.replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, ' ')}`;
const quoted = (text: string): string => (/^[a-z]([\w ./-]*\w)?$/i.test(text) ? text : JSON.stringify(text));
/** A name from the model must not read the environment. */
const value = (text: string): string => quoted(text.replace(/\$\{\w+\}/g, '$$$&'));

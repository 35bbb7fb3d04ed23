// Follows a partition's M back to a database. Steps that would change the rows' values are not followed.
import { holdsNothing } from '../../planning/ownership.ts';
import { bracket } from '../names.ts';
import type { DatabaseDefinition } from './definition.ts';
import { conditionSql } from './m-filter.ts';
import {
  is,
  isName,
  parseAssignments,
  parseTerms,
  splitAtCommas,
  type Term,
  textLiteral,
  writeTerms,
} from './m-text.ts';

export interface Reading {
  /** The M that names the database, valid in any partition of the model. */
  database?: string;
  /** Set where it navigates to a table or view. */
  table?: { schema: string; name: string };
  /** SQL for the same rows, where that can be told. */
  query?: string;
  /** Why SQL cannot replace the M, worded to follow "the M". */
  obstacle?: string;
}

type Rows = { database: string; table?: Reading['table']; query?: string; conditions: (string | undefined)[] };
type Value = { database: string } | Rows | { obstacle: string };
type Shared = Pick<DatabaseDefinition, 'dataSources' | 'expressions'>;
type Steps = Map<string, Term[]>;

const CONNECTORS = ['Sql.Database', 'Sql.Databases', 'PostgreSQL.Database'];
/** The server ignores source columns that the table does not define. */
const PROJECTIONS = ['Table.SelectColumns', 'Table.RemoveColumns', 'Table.ReorderColumns'];
const UNREADABLE = { obstacle: 'is not a plain chain of steps from a database' };

export function nativeQuery(database: string, sql: string): string {
  return `let\n    Source = ${database},\n    Result = Value.NativeQuery(Source, ${textLiteral(sql)})\nin\n    Result`;
}

export function readM(m: string, shared: Shared): Reading {
  const value = evaluate(parseTerms(m), new Map(), shared);
  if (!('conditions' in value)) return 'obstacle' in value ? value : UNREADABLE;
  return { database: value.database, table: value.table, query: writeSql(value) };
}

function writeSql({ table, query, conditions }: Rows): string | undefined {
  const from = table ? `${bracket(table.schema)}.${bracket(table.name)}` : `(${query}\n) AS q`;
  if (conditions.length === 0) return query ?? `SELECT * FROM ${from}`;
  const empty = conditions.find((each) => holdsNothing({ query: `WHERE ${each}` }));
  if (!empty && conditions.includes(undefined)) return undefined;
  return `SELECT * FROM ${from} WHERE ${empty ?? conditions.map((each) => `(${each})`).join(' AND ')}`;
}

function without<T>(map: Map<string, T>, name: string): Map<string, T> {
  const rest = new Map(map);
  rest.delete(name);
  return rest;
}

/** A name is taken out of scope while its value is followed, so circular references end. */
function evaluate(terms: Term[], steps: Steps, shared: Shared): Value {
  const [first, second] = terms;
  if (is(first, 'let')) {
    const end = terms.findLastIndex((term) => is(term, 'in'));
    const own = parseAssignments(terms.slice(1, end));
    if (!own || terms.slice(1).some((term) => is(term, 'let'))) return UNREADABLE;
    return evaluate(terms.slice(end + 1), own, shared);
  }
  const [key, field] = terms.slice(-2);
  if (key?.kind === '{' && field?.kind === '[' && field.value.trim() === 'Data')
    return navigate(evaluate(terms.slice(0, -2), steps, shared), key);
  if (!isName(first)) return UNREADABLE;
  if (terms.length === 2 && second?.kind === '(') return call(first.value, splitAtCommas(second.inside), steps, shared);
  if (terms.length > 1) return UNREADABLE;

  const name = first.value;
  const step = steps.get(name);
  if (step) return evaluate(step, without(steps, name), shared);
  const reference = { database: `#${textLiteral(name)}` };
  if (shared.dataSources.includes(name)) return reference;
  const rest = { ...shared, expressions: without(shared.expressions, name) };
  const value = evaluate(parseTerms(shared.expressions.get(name) ?? ''), new Map(), rest);
  return isDatabase(value) ? reference : value;
}

const isDatabase = (value: Value): value is { database: string } => !('obstacle' in value || 'conditions' in value);
const unread = (value: Value): Value => ('obstacle' in value ? value : UNREADABLE);
const textIn = (terms?: Term[]): string | undefined =>
  terms?.length === 1 && terms[0]!.kind === 'text' ? terms[0]!.value : undefined;
const recordIn = (terms?: Term[]): Steps | undefined =>
  terms?.length === 1 && terms[0]!.kind === '[' ? parseAssignments(terms[0]!.inside) : undefined;

function navigate(from: Value, key: Term): Value {
  if (!isDatabase(from)) return unread(from);
  const fields = recordIn(key.inside);
  const [schema, name] = [textIn(fields?.get('Schema')), textIn(fields?.get('Item'))];
  if (schema && name) return { ...from, table: { schema, name }, conditions: [] };
  return textIn(fields?.get('Name')) ? { database: `${from.database}${writeTerms([key])}[Data]` } : UNREADABLE;
}

function call(name: string, args: Term[][], steps: Steps, shared: Shared): Value {
  if (CONNECTORS.includes(name)) return connect(name, args, steps);
  const [input = [], argument = [], parameters] = args;
  const known = ['Value.NativeQuery', 'Table.SelectRows', ...PROJECTIONS].includes(name);
  if (!known) return { obstacle: `calls ${name}` };
  const from = evaluate(input, steps, shared);
  if (name === 'Value.NativeQuery') {
    const query = textIn(argument);
    if (!isDatabase(from)) return unread(from);
    return query === undefined || (parameters && !is(parameters[0], 'null'))
      ? { obstacle: 'puts its SQL together from parts' }
      : { ...from, query, conditions: [] };
  }
  if (!('conditions' in from)) return unread(from);
  if (name !== 'Table.SelectRows') return from;
  const condition = is(argument[0], 'each') ? conditionSql(argument.slice(1)) : undefined;
  return { ...from, conditions: [...from.conditions, condition] };
}

function connect(name: string, args: Term[][], steps: Steps): Value {
  // The expression is reused in other partitions, where this partition's steps do not exist.
  const usesStep = (terms: Term[]): boolean =>
    terms.some((term, i) => (isName(term) && steps.has(term.value) && !is(terms[i + 1], '=')) || usesStep(term.inside));
  if (args.some(usesStep)) return { obstacle: `passes one of its own steps to ${name}` };
  const options = recordIn(args[2]);
  if (args[2] && !options) return UNREADABLE;
  const kept = [...without(options ?? new Map<string, Term[]>(), 'Query')].map(
    ([key, value]) => `${key}=${writeTerms(value)}`,
  );
  const written = [...args.slice(0, 2).map(writeTerms), ...(kept.length > 0 ? [`[${kept.join(', ')}]`] : [])];
  const database = `${name}(${written.join(', ')})`;
  if (!options?.has('Query')) return { database };
  const query = textIn(options.get('Query'));
  return query === undefined ? { obstacle: 'puts its SQL together from parts' } : { database, query, conditions: [] };
}

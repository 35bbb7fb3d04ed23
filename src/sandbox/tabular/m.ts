import type { Dialect } from '../../warehouse/dialect.ts';
import { overQuery } from '../../warehouse/query-text.ts';
import { unsupported } from '../xmla/errors.ts';
import { mashupError, parseM, type Term } from './m-syntax.ts';
import type { Database } from './objects.ts';

/** A table that M describes, folded into SQL. */
export interface Relation {
  sql: string;
  /** The column of the SQL behind one of the table's, unless a step has dropped it. */
  origin: (column: string) => string | undefined;
}

/** Every data source is the simulator's one warehouse. */
const WAREHOUSE = Symbol('warehouse');
type Value = Relation | typeof WAREHOUSE | string | Value[] | Map<string, Value> | boolean | null;
type Scope = (name: string) => Value;

const CONSTANTS: Record<string, Value> = { null: null, true: true, false: false };
const whole = (sql: string): Relation => ({ sql, origin: (column) => column });

export function evaluateM(dialect: Dialect, { dataSources, expressions }: Database, text: string): Relation {
  /** M is lazy: a step may name a later one, but not itself. */
  function within(outer: Scope, find: (name: string) => Term | undefined): Scope {
    const open = new Set<string>();
    return function scope(name) {
      const term = open.has(name) ? undefined : find(name);
      if (!term) return outer(name);
      open.add(name);
      const value = evaluate(term, scope);
      open.delete(name);
      return value;
    };
  }

  function evaluate(term: Term, scope: Scope): Value {
    if (term.kind === 'text') return term.text;
    if (term.kind === 'name') return scope(term.text);
    if (term.kind === 'record') return new Map([...term.fields].map(([key, each]) => [key, evaluate(each, scope)]));
    if (term.kind === 'let') {
      const inner = within(scope, (name) => term.steps.get(name));
      return evaluate(term.result, inner);
    }
    if (term.kind !== 'call') throw unsupported(`the M value ${term.text} outside a filter`);
    const [first, second] = term.terms;
    if (term.name === 'Table.SelectRows' && second?.kind === 'call' && second.name === 'each') {
      const { sql, origin } = asTable(evaluate(first!, scope));
      const filter = condition(dialect, origin, second.terms[0]!);
      return { sql: overQuery(dialect, sql, (from) => `SELECT * FROM ${from} WHERE ${filter}`), origin };
    }
    return apply(dialect, term.name, () => term.terms.map((each) => evaluate(each, scope)));
  }

  const global: Scope = (name) => {
    if (Object.hasOwn(CONSTANTS, name)) return CONSTANTS[name]!;
    if (dataSources.some((each) => each.name === name && each.type === 'structured')) return WAREHOUSE;
    throw mashupError(`The name '${name}' wasn't recognized.`);
  };
  const shared = within(global, (name) => {
    const found = expressions.find((each) => each.name === name);
    return found && parseM(found.expression);
  });
  return asTable(evaluate(parseM(text), shared));
}

function apply(dialect: Dialect, name: string, evaluated: () => Value[]): Value {
  const known = /^(\{\}(\[Data\])?|&|Sql\.Database|Value\.NativeQuery|Table\.(Select|Remove|Rename)Columns)$/;
  if (!known.test(name)) throw unsupported(`the M function ${name}`);
  const values = evaluated();
  const [first, second, third] = values;
  if (name === '{}') return values;
  if (name === '&') return asText(first) + asText(second);
  if (name === 'Sql.Database') {
    asText(first);
    asText(second);
    return third instanceof Map && third.has('Query') ? whole(asText(third.get('Query'))) : WAREHOUSE;
  }
  if (name.startsWith('Table.')) return reshape(name, asTable(first), Array.isArray(second) ? second : [second!]);
  if (first !== WAREHOUSE) throw unsupported(`the M operation ${name} on anything but a database`);
  if (name === 'Value.NativeQuery') return whole(asText(second));
  if (!(second instanceof Map)) throw unsupported('M that finds a table by anything but Schema and Item');
  return whole(`SELECT * FROM ${['Schema', 'Item'].map((key) => dialect.quote(asText(second.get(key)))).join('.')}`);
}

function reshape(name: string, { sql, origin }: Relation, list: Value[]): Relation {
  if (name !== 'Table.RenameColumns') {
    const [names, keeps] = [list.map(asText), name === 'Table.SelectColumns'];
    return { sql, origin: (column) => (names.includes(column) === keeps ? origin(column) : undefined) };
  }
  const pairs = (list.every(Array.isArray) ? list : [list]).map((pair: Value[]) => pair.map(asText));
  return {
    sql,
    origin(column) {
      const renamed = pairs.find(([, to]) => to === column);
      if (renamed) return origin(renamed[0]!);
      return pairs.some(([from]) => from === column) ? undefined : origin(column);
    },
  };
}

function asText(value: Value | undefined): string {
  if (typeof value !== 'string') throw mashupError('A value cannot be converted to type Text.');
  return value;
}

function asTable(value: Value | undefined): Relation {
  if (value && typeof value === 'object' && 'sql' in value) return value;
  throw mashupError('A value cannot be converted to type Table.');
}

function condition(dialect: Dialect, origin: Relation['origin'], term: Term): string {
  if (term.kind === 'number') return term.text;
  if (term.kind === 'text')
    return `${dialect.lexing.flavour === 'tsql' ? 'N' : ''}'${term.text.replaceAll("'", "''")}'`;
  if (term.kind === 'field') {
    const column = origin(term.text);
    if (column === undefined) throw mashupError(`The field '${term.text}' of the record wasn't found.`);
    return dialect.quote(column);
  }
  if (term.kind === 'name' && /^(true|false)$/.test(term.text)) return term.text === 'true' ? '1 = 1' : '1 = 0';
  if (term.kind !== 'call') throw unsupported('M filters on anything but columns and literals');
  const { name, terms } = term;
  const part = (i: number): string => condition(dialect, origin, terms[i]!);
  if (name === '#date' || name === '#datetime') return dateLiteral(name, terms);
  if (name === 'not') return `NOT ${part(0)}`;
  if (!/^(and|or|[<>]=?|=|<>)$/.test(name)) throw unsupported(`the M function ${name} in a filter`);
  const withNull = terms[1]?.kind === 'name' && terms[1].text === 'null' && (name === '=' || name === '<>');
  if (withNull) return `(${part(0)} IS ${name === '=' ? '' : 'NOT '}NULL)`;
  // In M a null differs from every value.
  if (name === '<>') return `(${part(0)} <> ${part(1)} OR ${part(0)} IS NULL)`;
  return `(${part(0)} ${name.toUpperCase()} ${part(1)})`;
}

function dateLiteral(name: string, terms: Term[]): string {
  const parts = terms.flatMap((term) => (term.kind === 'number' ? term.text.replace(/^\d(?!\d)/, '0$&') : []));
  if (parts.length !== (name === '#date' ? 3 : 6)) throw mashupError(`${name} was given the wrong arguments.`);
  return `'${parts.slice(0, 3).join('-')}T${parts.slice(3).join(':') || '00:00:00'}'`;
}

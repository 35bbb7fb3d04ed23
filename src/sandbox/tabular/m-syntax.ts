import { CODES, serverError, unsupported, type ServerError } from '../xmla/errors.ts';

/** The part of M that the simulator reads. Lists, navigation and operators are calls, named by their symbol. */
export type Term =
  | { kind: 'text' | 'number' | 'name' | 'field'; text: string }
  | { kind: 'record'; fields: Map<string, Term> }
  | { kind: 'let'; steps: Map<string, Term>; result: Term }
  | { kind: 'call'; name: string; terms: Term[] };

const TOKEN = /\s+|\/\/.*|\/\*[^]*?\*\/|#?"(?:[^"]|"")*"|\d+(?:\.\d+)?|#?[\p{L}_][\p{L}\d_.]*|<=|>=|<>|[^]/gu;
const NAME = /^#?[\p{L}_]|^#"/u;
const ESCAPES: Record<string, string> = { cr: '\r', lf: '\n', tab: '\t', '#': '#' };
/** From the loosest to the tightest. */
const OPERATORS = [['or'], ['and'], ['=', '<>'], ['<', '<=', '>', '>='], ['&']];

export const mashupError = (text: string): ServerError => serverError(CODES.source, `M Engine error: ${text}`);

function decode(literal: string): string {
  const body = literal.slice(literal.indexOf('"') + 1, -1);
  return body.replace(/""|#\(([^)]*)(\)?)/g, (whole, codes: string | undefined, closed: string) => {
    if (codes === undefined) return '"';
    const character = (code: string): string => {
      if (closed && Object.hasOwn(ESCAPES, code)) return ESCAPES[code]!;
      if (closed && /^(00(0[\da-f]|10))?[\da-f]{4}$/i.test(code)) return String.fromCodePoint(parseInt(code, 16));
      throw mashupError(`Invalid escape sequence ${whole} in a text literal.`);
    };
    return codes.split(',').map(character).join('');
  });
}

export function parseM(text: string): Term {
  const tokens = [...text.matchAll(TOKEN)].filter(([token]) => !/^(\s|\/[/*])/.test(token));
  let at = 0;
  const peek = (ahead = 0): string => tokens[at + ahead]?.[0] ?? '';
  const take = (token: string): boolean => peek() === token && ++at > 0;
  const call = (name: string, ...terms: Term[]): Term => ({ kind: 'call', name, terms });
  const stuck = (): Error =>
    unsupported(`this M, or its syntax is wrong: "${peek()}" at position ${tokens[at]?.index ?? text.length}`);

  function expect(token: string): void {
    if (!take(token)) throw stuck();
  }

  function name(): string {
    if (!NAME.test(peek())) throw stuck();
    const [token] = tokens[at++]!;
    return token.startsWith('#"') ? decode(token) : token;
  }

  /** Between brackets a name may hold spaces. */
  function fieldName(): string {
    const words = [name()];
    while (/^[\p{L}\d_]/u.test(peek())) words.push(tokens[at++]![0]);
    return words.join(' ');
  }

  function until<T>(end: string, item: () => T): T[] {
    const items: T[] = [];
    while (!take(end)) {
      if (items.length > 0) expect(',');
      items.push(item());
    }
    return items;
  }

  function binding(key: string): [string, Term] {
    expect('=');
    return [key, expression()];
  }

  function expression(level = 0): Term {
    const operators = OPERATORS[level];
    if (!operators) return postfix();
    let left = expression(level + 1);
    while (operators.includes(peek())) left = call(tokens[at++]![0], left, expression(level + 1));
    return left;
  }

  function postfix(): Term {
    let term = primary();
    while (take('{')) {
      term = call('{}[Data]', term, expression());
      ['}', '[', 'Data', ']'].forEach(expect);
    }
    return term;
  }

  function bracketed(): Term {
    const start = at;
    const field = peek() === ']' ? undefined : fieldName();
    if (field !== undefined && take(']')) return { kind: 'field', text: field };
    at = start;
    return { kind: 'record', fields: new Map(until(']', () => binding(fieldName()))) };
  }

  function primary(): Term {
    if (take('let')) return { kind: 'let', steps: new Map(until('in', () => binding(name()))), result: expression() };
    if (take('each')) return call('each', expression());
    if (take('not')) return call('not', postfix());
    if (take('{')) return call('{}', ...until('}', expression));
    if (take('[')) return bracketed();
    if (take('(')) {
      const inner = expression();
      expect(')');
      return inner;
    }
    if (/^"./s.test(peek())) return { kind: 'text', text: decode(tokens[at++]![0]) };
    const sign = /^\d/.test(peek(1)) && take('-') ? '-' : '';
    if (/^\d/.test(peek())) return { kind: 'number', text: sign + tokens[at++]![0] };
    const word = name();
    return take('(') ? call(word, ...until(')', expression)) : { kind: 'name', text: word };
  }

  const whole = expression();
  if (at < tokens.length) throw stuck();
  return whole;
}

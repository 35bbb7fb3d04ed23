// The lexical level of Power Query's M: literals, names and brackets.

/** A token, or a pair of brackets with all that is between them. */
export interface Term {
  kind: 'text' | 'name' | 'word' | 'number' | 'symbol' | '(' | '[' | '{';
  /** Without quotes, escapes or brackets. A `name` was quoted, so it is no keyword. */
  value: string;
  inside: Term[];
}

const CONTROLS: Record<string, string> = { cr: '\r', lf: '\n', tab: '\t', '#': '#' };
const CLOSING: Record<string, string> = { '(': ')', '[': ']', '{': '}' };
const TOKEN =
  /\s+|\/\/.*|\/\*[^]*?\*\/|(?<quoted>#?(?:"[^"]*")+)|(?<word>#?[\p{L}_][\p{L}\p{N}_.]*)|(?<number>\d+(?:\.\d+)?)|(?<symbol><>|[<>]=|=>|[^])/gu;

export function textLiteral(text: string): string {
  const escaped = text.replace(/#\(|"|[\p{Cc}\p{Zl}\p{Zp}\uFFFE\uFFFF]/gu, (found) => {
    if (found === '"') return '""';
    if (found === '#(') return '#(#)(';
    const named = Object.keys(CONTROLS).find((name) => CONTROLS[name] === found);
    return `#(${named ?? found.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')})`;
  });
  return `"${escaped}"`;
}

function unescaped(quoted: string): string {
  const decoded = (code: string): string => CONTROLS[code] ?? String.fromCodePoint(parseInt(code, 16));
  return quoted
    .slice(quoted.indexOf('"') + 1, -1)
    .replaceAll('""', '"')
    .replace(/#\(((?:(?:cr|lf|tab|#|(?:000[\dA-Fa-f])?[\dA-Fa-f]{4}),?)+)\)/g, (_, codes: string) =>
      codes.split(',').map(decoded).join(''),
    );
}

/** Gives no terms where the brackets or quotes do not pair up. */
export function parseTerms(m: string): Term[] {
  const top: Term[] = [];
  const open: { term: Term; start: number }[] = [];
  for (const { groups, index } of m.matchAll(TOKEN)) {
    const { quoted, word, number, symbol } = groups!;
    const add = (kind: Term['kind'], value: string): Term => {
      const term = { kind, value, inside: [] };
      (open.at(-1)?.term.inside ?? top).push(term);
      return term;
    };
    if (quoted) add(quoted.startsWith('#') ? 'name' : 'text', unescaped(quoted));
    else if (word) add('word', word);
    else if (number) add('number', number);
    else if (symbol === '(' || symbol === '[' || symbol === '{') open.push({ term: add(symbol, ''), start: index + 1 });
    else if (symbol && ')]}"'.includes(symbol)) {
      const last = open.pop();
      if (!last || CLOSING[last.term.kind] !== symbol) return [];
      last.term.value = m.slice(last.start, index);
    } else if (symbol) add('symbol', symbol);
  }
  return open.length === 0 ? top : [];
}

/** The terms as M again. */
export function writeTerms(terms: Term[]): string {
  const written = terms.map(({ kind, value, inside }, i) => {
    const closing = CLOSING[kind];
    if (closing) return kind + writeTerms(inside) + closing;
    const gap = i === 0 || (kind === 'symbol' && value === ',') ? '' : ' ';
    return gap + (kind === 'text' ? textLiteral(value) : kind === 'name' ? `#${textLiteral(value)}` : value);
  });
  return written.join('');
}

export const is = (term: Term | undefined, text: string): boolean =>
  (term?.kind === 'word' || term?.kind === 'symbol') && term.value === text;

export const isName = (term: Term | undefined): term is Term & { kind: 'word' | 'name' } =>
  term?.kind === 'word' || term?.kind === 'name';

export function splitAtCommas(terms: Term[]): Term[][] {
  const parts: Term[][] = [[]];
  for (const term of terms) {
    if (is(term, ',')) parts.push([]);
    else parts.at(-1)!.push(term);
  }
  return parts;
}

/** The steps of a `let`, or the fields of a record. */
export function parseAssignments(terms: Term[]): Map<string, Term[]> | undefined {
  const parts = splitAtCommas(terms);
  if (!parts.every(([name, equals]) => isName(name) && is(equals, '='))) return undefined;
  return new Map(parts.map(([name, , ...value]) => [name!.value, value]));
}

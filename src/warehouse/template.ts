import { badInput } from '../common/failure.ts';
import type { Dialect } from './dialect.ts';
import { isSymbol, isWord, type Token, tokenize } from './query-text.ts';
import type { Table } from './tables.ts';

/** One SELECT, without the tokens of those inside it. */
export interface Select {
  depth: number;
  tokens: Token[];
}

interface Filling {
  /** The condition on a column. `qualifier` ends in a dot, or is empty. */
  filter(qualifier: string): string;
  /** A table or subquery to read in place of the table. `filtered` says whether its SELECT has the filter. */
  standIn?(filtered: boolean): string;
  /** More items for each outermost select list. */
  extra?(qualifier: string): string[];
}

/** Words that can follow a table and are not its alias. */
const AFTER_TABLE = (
  'where join inner left right full cross outer natural asof semi anti positional on using with tablesample for ' +
  'group having window qualify order limit offset fetch option union except intersect pivot unpivot'
).split(' ');

export const isFilter = (token: Token): boolean => token.kind === 'placeholder' && token.text === '{{filter}}';
const isTable = (token: Token): boolean => token.kind === 'placeholder' && token.text === '{{table}}';

/** A user's query with `{{table}}` and `{{filter}}`. Inside strings and comments they are only text. */
export class Template {
  readonly tokens: Token[];
  readonly selects: Select[] = [];
  /** Each `{{table}}` that is read, as opposed to one that qualifies a column. */
  readonly reads: Token[];
  private readonly owners = new Map<Token, Select>();

  constructor(
    private readonly dialect: Dialect,
    private readonly table: Table,
    private readonly text: string,
  ) {
    const all = tokenize(dialect, text);
    this.tokens = all.slice(
      all.findIndex((token) => !isSymbol(token, ';')),
      all.findLastIndex((token) => !isSymbol(token, ';')) + 1,
    );
    const unknown = all.find((token) => token.kind === 'placeholder' && !isFilter(token) && !isTable(token));
    if (unknown) throw badInput(`The query has ${unknown.text}. Only {{table}} and {{filter}} are filled in.`);
    if (!all.some(isFilter)) {
      throw badInput('The query needs {{filter}} outside strings and comments, or every partition reads every row.');
    }
    this.reads = this.tokens.filter((token) => isTable(token) && !isSymbol(this.after(token), '.'));

    let open: Select[] = [];
    for (const token of this.tokens) {
      const starts = isWord(token, 'select');
      open = open.filter(({ depth }) => (starts ? depth < token.depth : depth <= token.depth));
      if (starts) this.selects.push((open[open.length] = { depth: token.depth, tokens: [] }));
      const select = open.at(-1);
      select?.tokens.push(token);
      if (select) this.owners.set(token, select);
    }
  }

  get outermost(): Select[] {
    return this.selects.filter((select) => select.depth === 0);
  }

  after(token: Token, by = 1): Token | undefined {
    return this.tokens[this.tokens.indexOf(token) + by];
  }

  fill(filling: Filling): string {
    const listEnds = new Set(filling.extra ? this.outermost.map((select) => this.endOfList(select)) : []);
    const pieces = this.tokens.map((token, i) => {
      const gap = this.text.slice(this.tokens[i - 1]?.end ?? token.start, token.start);
      const extra = listEnds.has(token) ? filling.extra!(this.qualifierAt(token)) : [];
      const items = extra.map((item) => (isSymbol(token, ',') ? ` ${item},` : `, ${item}`));
      return gap + this.spell(token, filling) + items.join('');
    });
    return pieces.join('');
  }

  private spell(token: Token, filling: Filling): string {
    if (isFilter(token)) return filling.filter(this.qualifierAt(token));
    if (!isTable(token)) return this.text.slice(token.start, token.end);
    if (!filling.standIn) return this.table.sql;
    const name = this.dialect.quote(this.table.name);
    if (!this.reads.includes(token)) return name;
    const standIn = filling.standIn(this.owners.get(token)?.tokens.some(isFilter) ?? false);
    return this.aliasOf(token) ? standIn : `${standIn} AS ${name}`;
  }

  /** A joined table may have a column of the same name, as a date dimension has its key. */
  private qualifierAt(token: Token): string {
    const tokens = this.owners.get(token)?.tokens ?? [];
    const read = this.reads.find((each) => tokens.includes(each));
    if (!read) return '';
    const alone = isWord(this.after(read, -1), 'from') && isWord(this.after(read), 'where');
    return alone ? '' : `${this.aliasOf(read) ?? this.dialect.quote(this.table.name)}.`;
  }

  private aliasOf(read: Token): string | undefined {
    const next = this.after(read, isWord(this.after(read), 'as') ? 2 : 1);
    const named = next?.kind === 'name' || (next?.kind === 'word' && !isWord(next, ...AFTER_TABLE));
    return named ? this.text.slice(next.start, next.end) : undefined;
  }

  private endOfList({ tokens, depth }: Select): Token | undefined {
    const from = tokens.find((token) => token.depth === depth && isWord(token, 'from'));
    return from && this.after(from, -1);
  }
}

import { badInput } from '../common/failure.ts';
import { listItems } from '../sql/from.ts';
import { listBranches, parseStatement } from '../sql/parse.ts';
import type { Branch, FromItem, Select, Statement } from '../sql/syntax.ts';
import { isFilter, isSymbol, isTable, isWord, type Token } from '../sql/tokens.ts';
import type { Dialect } from './dialect.ts';
import type { Table } from './tables.ts';

export { isFilter };

interface Filling {
  /** The condition on a column. `qualifier` ends in a dot, or is empty. */
  filter(qualifier: string): string;
  /** A table or subquery to read in place of the table. `filtered` says whether its SELECT has the filter. */
  standIn?(filtered: boolean): string;
  /** More items for each outermost select list. */
  extra?(qualifier: string): string[];
}

/** The placeholders that follow one SELECT keyword, up to the next one or the end of its parentheses. */
interface Scope {
  depth: number;
  filtered: boolean;
  /** The prefix, such as `f.`, for the columns of its first `{{table}}`. */
  qualifier?: string;
}

/**
 * A user's query with `{{table}}` and `{{filter}}`. Inside strings and comments they are only text.
 * Partitions on the server are compared with the filled text, so any change to how it is spelled reloads them.
 */
export class Template {
  readonly statement: Statement;
  readonly tokens: Token[];
  /** Each `{{table}}` that is read, as opposed to one that qualifies a column. */
  readonly reads: Token[];
  /** The branches of the query that begin with SELECT and have a FROM, so that columns can be added to them. */
  readonly outermost: Select[];
  private readonly aliases = new Map<Token, string>();
  private readonly scopes: (Scope | undefined)[];

  constructor(
    private readonly dialect: Dialect,
    readonly table: Table,
    private readonly text: string,
  ) {
    this.statement = parseStatement(dialect.lexing.flavour, text);
    this.tokens = this.statement.tokens;
    const unknown = this.tokens.find((token) => token.kind === 'placeholder' && !isFilter(token) && !isTable(token));
    if (unknown) throw badInput(`The query has ${unknown.text}. Only {{table}} and {{filter}} are filled in.`);
    if (!this.tokens.some(isFilter)) {
      throw badInput('The query needs {{filter}} outside strings and comments, or every partition reads every row.');
    }
    this.reads = this.tokens.filter((_, at) => this.isRead(at));
    this.outermost = listBranches(this.statement.query.body).filter(hasListThenFrom);
    for (const { source, alias } of this.statement.branches.flatMap(listFromItems)) {
      if (source.kind === 'table' && alias) this.aliases.set(source.parts[0]!, text.slice(alias.start, alias.end));
    }
    this.scopes = this.findScopes();
  }

  fill(filling: Filling): string {
    const listEnds = new Set(this.outermost.map((select) => select.clauses.from!.keyword));
    const pieces = this.tokens.map((token, at) => {
      const gap = this.text.slice(this.tokens[at - 1]?.end ?? token.start, token.start);
      const extra = listEnds.has(this.tokens[at + 1]!) ? (filling.extra?.(this.qualifierAt(at + 1)) ?? []) : [];
      const items = extra.map((item) => (isSymbol(token, ',') ? ` ${item},` : `, ${item}`));
      return gap + this.spell(at, filling) + items.join('');
    });
    return pieces.join('');
  }

  private spell(at: number, filling: Filling): string {
    const token = this.tokens[at]!;
    if (isFilter(token)) return filling.filter(this.qualifierAt(at));
    if (!isTable(token)) return this.text.slice(token.start, token.end);
    if (!filling.standIn) return this.table.sql;
    const name = this.dialect.quote(this.table.name);
    if (!this.isRead(at)) return name;
    const standIn = filling.standIn(this.scopes[at]?.filtered ?? false);
    // The filter of DuckDB's `FROM t SELECT` has no qualifier, so its table needs no name.
    return this.aliases.has(token) || isWord(this.tokens[at + 1], 'select') ? standIn : `${standIn} AS ${name}`;
  }

  private isRead(at: number): boolean {
    return isTable(this.tokens[at]) && !isSymbol(this.tokens[at + 1], '.');
  }

  private qualifierAt(at: number): string {
    return this.scopes[at]?.qualifier ?? '';
  }

  /** The scope of each token. */
  private findScopes(): (Scope | undefined)[] {
    const open: Scope[] = [];
    return this.tokens.map((token, at) => {
      while (open.length > 0 && open.at(-1)!.depth > token.depth) open.pop();
      if (isWord(token, 'select')) open.push({ depth: token.depth, filtered: false });
      const scope = open.at(-1);
      if (scope && isFilter(token)) scope.filtered = true;
      if (scope && this.isRead(at)) scope.qualifier ??= this.qualify(at);
      return scope;
    });
  }

  /** The prefix for the columns of a `{{table}}`. It is needed in a join, where another table may have the same column. */
  private qualify(read: number): string {
    const alone = isWord(this.tokens[read - 1], 'from') && isWord(this.tokens[read + 1], 'where');
    return alone ? '' : `${this.aliases.get(this.tokens[read]!) ?? this.dialect.quote(this.table.name)}.`;
  }
}

export const listFromItems = (branch: Branch): FromItem[] => (branch.kind === 'select' ? listItems(branch.from) : []);

const hasListThenFrom = (branch: Branch): branch is Select =>
  branch.kind === 'select' && isWord(branch.nodes[0], 'select') && branch.clauses.from !== undefined;

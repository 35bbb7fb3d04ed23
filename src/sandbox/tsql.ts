import { sameName } from '../common/text.ts';
import { isSymbol, isWord, readTokens, type Token, unquote } from '../sql/tokens.ts';
import type { Db } from '../warehouse/db.ts';
import { raw } from '../warehouse/sql.ts';

interface Table {
  schema: string;
  name: string;
}

const US_DATE = /^'(\d\d?)\/(\d\d?)\/(\d{4})( [\d:.]+)?'$/;
/** A list or a subscript, which DuckDB and PostgreSQL also put in brackets. */
const LIST = /^\[\s*('|[-\d\s,.:]*\]$)/;

/**
 * Real models hold T-SQL. This respells the little that their queries commonly use, for the other warehouses:
 * bracketed names, `schema.table.*`, US dates, DATEPART, and `+` beside a string.
 */
export async function translate(db: Db, query: string): Promise<string> {
  if (db.dialect.lexing.flavour === 'tsql') return query;
  const tokens = readTokens('tsql', query);
  const written = tokens.map(({ start, end }) => query.slice(start, end));
  const bracketed = (i: number): boolean => {
    const before = tokens[i - 1];
    const subscript = before?.end === tokens[i]!.start && (before.kind !== 'symbol' || before.text === ')');
    return tokens[i]!.kind === 'name' && written[i]!.startsWith('[') && !LIST.test(written[i]!) && !subscript;
  };
  const texts = written.map((text, i) => {
    if (schemaOfStar(tokens, i) || schemaOfStar(tokens, i - 1)) return '';
    if (bracketed(i)) return db.dialect.quote(unquote(text));
    if (text === '+' && [i - 1, i + 1].some((at) => isText(tokens, at))) return '||';
    if (isWord(tokens[i], 'datepart') && isSymbol(tokens[i + 1], '(')) return 'date_part';
    if (isWord(tokens[i - 2], 'datepart') && isSymbol(tokens[i - 1], '(') && !text.startsWith("'")) return `'${text}'`;
    return text.replace(US_DATE, "'$3-$1-$2$4'");
  });
  if (db.dialect.catalog.caseSensitive && tokens.some((_, i) => bracketed(i))) await matchCase(db, tokens, texts);
  return tokens.map(({ start }, i) => query.slice(tokens[i - 1]?.end ?? 0, start) + texts[i]).join('');
}

/** The first name in `schema.table.*`, which DuckDB does not take. */
function schemaOfStar(tokens: Token[], at: number): boolean {
  return isSymbol(tokens[at + 1], '.') && isSymbol(tokens[at + 3], '.') && isSymbol(tokens[at + 4], '*');
}

/** A string that no type name or cast makes into something else. */
function isText(tokens: Token[], at: number): boolean {
  const typed = isWord(tokens[at - 1], 'date', 'time', 'timestamp', 'timestamptz', 'interval');
  return tokens[at]?.kind === 'string' && !typed && !isSymbol(tokens[at + 1], ':');
}

/** SQL Server finds a table in any case. PostgreSQL must be given the table's own. */
async function matchCase(db: Db, tokens: Token[], texts: string[]): Promise<void> {
  const tables = await db.query<Table>(
    raw('SELECT table_schema AS schema, table_name AS name FROM information_schema.tables'),
  );
  tokens.forEach((token, i) => {
    if (!isWord(token, 'from', 'join')) return;
    const qualified = isSymbol(tokens[i + 2], '.');
    const at = qualified ? i + 3 : i + 1;
    const [table, rival] = tables.filter(
      ({ schema, name }) =>
        sameName(name, tokens[at]?.text ?? '') && (!qualified || sameName(schema, tokens[i + 1]!.text)),
    );
    if (!table || rival) return;
    texts[at] = db.dialect.quote(table.name);
    if (qualified) texts[i + 1] = db.dialect.quote(table.schema);
  });
}

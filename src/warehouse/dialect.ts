// What a warehouse must provide. Each folder under dialects/ implements this, and no other code knows which it has.
// A seal creates and drops tables inside its transaction, so the warehouse's DDL must be transactional.
import type { Flavour } from '../sql/tokens.ts';
import type { Catalog } from './catalog.ts';
import type { Column } from './db.ts';
import type { MoveStatements } from './move-statements.ts';
import type { Sql } from './sql.ts';

export const OWN_SCHEMA = 'cubekeeper';
export const stringLiteral = (text: string): string => `'${text.replaceAll("'", "''")}'`;

export interface Dialect {
  quote: (name: string) => string;
  /** For DDL. `key` holds 200 characters and can be indexed; `instant` is UTC. */
  types: Record<'key' | 'text' | 'integer' | 'bigint' | 'boolean' | 'instant', string>;
  /** Statements to run first, and the type and default of an auto-numbered bigint column of `cubekeeper.<table>`. */
  identity(table: string): { before: string[]; column: string };
  utcNow: string;
  /** Counts rows in 64 bits. */
  countAll: string;
  literal(value: boolean): string;
  /** The clause after ORDER BY. */
  limit(n: number): string;
  /** Does nothing if the schema exists. */
  createSchema(name: string): string;
  /** Takes a named lock until the transaction ends. Unset where transactions never overlap. */
  lock(name: string, shared?: boolean): Sql | undefined;

  catalog: Catalog;
  columnTypes: ColumnTypes;
  move: MoveStatements;
  hashing: Hashing;
  dates: DateSyntax;
  lexing: Lexing;
  controlTables: ControlTables;
  doctor: DoctorHelp;
  errors: TransientErrors;
}

/** What the warehouse's types can do. */
export interface ColumnTypes {
  /** From the server's name for a type, with or without its size. */
  classify(name: string, typeName: string): Column;
  isGuid(column: Column): boolean;
  /** The server sets it whenever the row is written. */
  isRowVersion(column: Column): boolean;
  /** An integer wide enough for a date such as 20260131. */
  holdsDateKey(column: Column): boolean;
  /** False if its values must be cast to text before they are grouped or sorted. */
  isComparable(column: Column): boolean;
  /** A number in a type that SUM cannot overflow, and that is exact if the column is. */
  widenForSum(column: Column, value: string): string;
}

/** Checksums and partition queries are made from these, so a change to one reloads partitions. */
export interface Hashing {
  /** A value as text, without rounding, so that different values give different text. */
  asText(column: Column, value: string): string;
  /** An integer from a cryptographic hash of one or more columns of the table `q`. */
  hashRow(columns: Column[]): string;
  /**
   * An integer from a hash of one value, which picks the row's hash partition. It must depend on no session setting,
   * since SSAS reads through a connection of its own. A change to it needs a new partition key ID.
   */
  hashKey(value: string, isDate: boolean): string;
  /** A condition that picks each row with this chance. TABLESAMPLE takes whole pages, and refuses views. */
  sample(share: number): string;
}

/** Each literal takes ISO 8601 text, and must mean the same under every language and date format. */
export interface DateSyntax {
  dateLiteral(day: string): string;
  datetimeLiteral(time: string): string;
  datetimeOffsetLiteral(time: string): string;
  /** The year, month, day, hour or minute of a value. In UTC for a column with an offset. */
  part(column: Column, part: string, value: string): string;
  /** By type name: the last year that the type can hold, where that is before 9999. */
  lastYears: Record<string, number>;
}

export interface Lexing {
  flavour: Flavour;
  /** A statement that reads a user's query as the table `q`. `outer` gets the text for its FROM clause. */
  wrapQuery(query: string, outer: (from: string) => string): string;
}

/** For cubekeeper's own tables. Released migrations use the first three, so those must not change. */
export interface ControlTables {
  /** A column default that gives a random UUID. */
  newUuid: string;
  /** Whether a column that is often updated may have an index. */
  indexesUpdatedColumns: boolean;
  /** Statements that create the stored procedures that ETL can call. */
  procedures: string[];
  /** A table hint that passes over uncommitted rows. Empty where a reader never waits for them. */
  skipLocked: string;
  /** The same text for any two values that a `key` column treats as equal. */
  foldKey: (key: string) => string;
}

/** For `cubekeeper doctor`. */
export interface DoctorHelp {
  /** A query for `is_view` and `indexes`, the number that serve ranges of a column. Or why no index is needed. */
  indexes: { count(quotedTable: string, column: string): Sql } | { needless: string };
  /** How to let another user read cubekeeper's schema. */
  grantHint: string;
}

/** The driver's errors that are worth retrying. Node's network errors need not be listed. */
export interface TransientErrors {
  /** Deadlocks and lock time-outs. */
  busy: ErrorSigns;
  unreachable: ErrorSigns;
}

export interface ErrorSigns {
  /** Values of an error's `code` or `number`. */
  codes?: (string | number)[];
  /** For errors that have neither. */
  text?: RegExp;
}

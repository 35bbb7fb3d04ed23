// How a dialect describes its tables.
import type { Sql } from './sql.ts';

export interface Catalog {
  /** The `CatalogRow`s, in column order, of every table and view of this name, in any schema and letter case. */
  columnsByName(name: string): Sql;
  /** The same for one table, given by its quoted name. */
  columnsOf(quotedTable: string): Sql;
  /** `schema_name` and `table_name` of the user's tables and views. */
  allTables: Sql;
  /** A quoted name finds a table only in the table's own letter case. */
  caseSensitive: boolean;
}

/** One column of a table or view. Flags are 0 or 1. */
export interface CatalogRow {
  schema_name: string;
  table_name: string;
  column_name: string;
  type_name: string;
  /** With its length, precision and scale, as CAST takes it. */
  declared_type: string;
  /** Null unless it decides which characters the column can hold. */
  code_page_collation: string | null;
  is_view: number;
  is_identity: number;
  is_computed: number;
  /** Not null, and without a default. */
  is_required: number;
  /** Its schema's place in the search for a name without a schema: lowest first, and null if not searched. */
  search_rank: number | null;
}

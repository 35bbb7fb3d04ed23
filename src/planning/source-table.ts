/** The columns that are read from one warehouse table or named query. */
export interface SourceTable {
  table?: { schema?: string; name: string };
  query?: string;
  columns: string[];
}

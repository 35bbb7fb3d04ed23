// A Tabular database as far as cubekeeper reads it, from the server's rowsets or from a .bim file.

export interface DatabaseDefinition {
  name: string;
  tables: TableDefinition[];
  relationships: Relationship[];
  dataSources: string[];
  /** The M of each shared query and parameter, by name. */
  expressions: Map<string, string>;
}

export interface TableDefinition {
  name: string;
  /** Only those that are read from the source. */
  columns: Column[];
  measures: { name: string; expression: string }[];
  partitions: PartitionDefinition[];
  refreshPolicy: boolean;
}

export interface Column {
  name: string;
  sourceColumn: string;
  dataType: string;
}

export interface PartitionDefinition {
  name: string;
  description?: string;
  mode?: string;
  /** Its own mode, or else the model's. */
  effectiveMode: string;
  dataView?: string;
  /** `text` is SQL for the type `query`, and M for `m`. */
  source: { type: string; text: string; dataSource?: string };
  annotations: { name: string; value: string }[];
  ready: boolean;
  refreshed: string;
}

export interface Relationship {
  from: End;
  to: End;
  active: boolean;
}

interface End {
  table: string;
  column: string;
  one: boolean;
}

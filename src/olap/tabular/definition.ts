// A Tabular database as far as cubekeeper reads it, from the server's rowsets or from a .bim file.
import { badInput, type Failure } from '../../common/failure.ts';

export const FIRST_TMSL_LEVEL = 1200;

export function levelRefusal(database: string, level: number): Failure {
  const found = `Database "${database}" is Tabular at compatibility level ${level}`;
  return badInput(`${found}, which has no TMSL. Upgrade the model to level ${FIRST_TMSL_LEVEL} or later.`);
}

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

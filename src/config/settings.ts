import type { RollingSettings, Span } from '../planning/layout.ts';
import type { SlicePatterns } from '../planning/slices.ts';

/** The config file after validation, with its defaults filled in. */
export interface Config {
  warehouse: string;
  alerts?: { webhook: string };
  databases: DatabaseConfig[];
}

export interface DatabaseConfig {
  name: string;
  server: ServerConfig;
  timeZone: string;
  /** Cron expressions, in the database's time zone. */
  schedule?: string;
  audit?: string;
  measureGroups: GroupConfig[];
}

export const AUTHS = ['anonymous', 'basic', 'ntlm', 'kerberos', 'entra'] as const;

export interface ServerConfig {
  url: string;
  auth: (typeof AUTHS)[number];
  /** For Entra, where `user` is a client ID and `password` its secret. */
  tenant?: string;
  user?: string;
  password?: string;
  /** For Kerberos: `HTTP/` and the URL's host by default. */
  spn?: string;
  /** The absolute path of a PEM file with the authorities to trust, in place of the public ones. */
  ca?: string;
}

/** Names or IDs, as the user typed them. */
export interface GroupRef {
  database: string;
  /** Empty for a Tabular table. */
  cube: string;
  name: string;
}

export interface GroupConfig extends GroupRef {
  /** Unset leaves `is_active` to the DBA. */
  active?: boolean;
  settings: GroupSettings;
}

export interface RollingPartitions extends RollingSettings {
  kind: 'rolling';
  by: string;
  /** The zone of a zoneless column, where it is not the database's. */
  columnZone?: string;
  /** How an integer column spells dates. */
  key?: 'yyyymmdd' | 'yyyymm';
}

interface HashPartitions {
  kind: 'hash';
  /** The column. */
  hash: string;
  count: number;
}

export type Partitions = { kind: 'single' } | { kind: 'listed' } | RollingPartitions | HashPartitions;

export const isListed = ({ partitions }: GroupSettings): boolean => partitions.kind === 'listed';

/** Stored as JSON in `measure_group`, so fields may be added but never change their meaning. */
export interface GroupSettings {
  timeZone: string;
  partitions: Partitions;
  /** Set unless the partitions are listed. */
  table?: string;
  /** With `{{table}}` and `{{filter}}`. */
  query?: string;
  staging?: string;
  /** How far back a routine pass compares the table with the cube. */
  lookback?: Span;
  /** A rowversion or modified-at column, hashed in place of the whole row. */
  changeColumn?: string;
  /** A query that returns one value for the rows in `{{filter}}`, in place of the default checksum. */
  fingerprint?: string;
  /** `sign` is +1 or -1; `negated` columns change sign in a reversal, and `ignore` columns may differ in it. */
  corrections?: { sign: string; negated: string[]; ignore: string[] };
  template?: string;
  /** The start of new partitions' names; the measure group's name by default. */
  prefix?: string;
  slice?: SlicePatterns;
  /** Loads of at least this many rows use ProcessData, then ProcessIndexes. */
  indexSeparatelyFrom?: number;
  verify: boolean;
  replaces: string[];
  ignores: string[];
  /** Half-open, as ticks of the database's wall clock. A missing bound is open. A `frozen` one is never processed. */
  adopts: { name: string; from?: number; to?: number; frozen?: boolean }[];
}

import { fields, type XmlElement } from '../common/xml.ts';
import type { Db } from '../warehouse/db.ts';
import type { Hooks } from './hooks.ts';
import type { Switches } from './switches.ts';

export interface Server {
  warehouse: Db;
  edition: string;
  switches: Switches;
  hooks: Hooks;
}

export const NEVER = '1699-12-31T00:00:00';
export const CATALOG_COLUMNS = ['CATALOG_NAME', 'DATE_MODIFIED', 'COMPATIBILITY_LEVEL', 'TYPE', 'DATABASE_ID'];

export function serverProperties(edition: string): XmlElement[] {
  return fields({ Name: 'Simulator', ID: 'Simulator', Version: '16.0.0.0', Edition: `${edition}64` });
}

let lastMicrosecond = 0;

/** The server's format: no zone, six decimals. Never the same twice. */
export function timestamp(): string {
  lastMicrosecond = Math.max(lastMicrosecond + 1, Date.now() * 1000);
  const milliseconds = new Date(Math.floor(lastMicrosecond / 1000)).toISOString().slice(0, -1);
  return milliseconds + String(lastMicrosecond % 1000).padStart(3, '0');
}

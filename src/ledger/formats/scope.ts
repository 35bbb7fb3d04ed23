// The stored form of what a request waits for.
import { z } from 'zod';
import type { DocumentKind } from './documents.ts';

const names = z.array(z.string());

export const REQUEST_SCOPE: DocumentKind<Scope> = {
  column: 'request.scope',
  schema: z.object({ groups: names, dimensions: names, others: names.optional(), note: z.string().optional() }),
};

/** What must succeed for a request to be done. */
export interface Scope {
  /** Keys of measure groups. */
  groups: string[];
  /** Dimension IDs. */
  dimensions: string[];
  /** Paths of the measure groups outside the config that are reloaded. */
  others?: string[];
  /** What the request covers and nothing refreshes, as a sentence. */
  note?: string;
}

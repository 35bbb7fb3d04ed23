// The stored form of what a request waits for.
import { z } from 'zod';
import type { Scope } from '../requests.ts';
import type { DocumentKind } from './documents.ts';

const names = z.array(z.string());

export const REQUEST_SCOPE: DocumentKind<Scope> = {
  column: 'request.scope',
  schema: z.object({ groups: names, dimensions: names, others: names.optional(), note: z.string().optional() }),
};

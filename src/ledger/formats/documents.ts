// How a JSON document in a control table is written, brought up to the current format, and checked.
import type { z } from 'zod';
import { Failure } from '../../common/failure.ts';

/** The format that this release writes. A document without a `format` field is in format 1. */
export const FORMAT = 2;

export type Fields = Record<string, unknown>;

export interface DocumentKind<T> {
  /** Where it is stored, as `table.column`. */
  column: string;
  schema: z.ZodType<T>;
  /** `upgrades[n]` turns format n into format n + 1. A missing one means that nothing changed. */
  upgrades?: Record<number, (old: Fields) => Fields>;
}

export function writeDocument(value: object): string {
  return JSON.stringify({ format: FORMAT, ...value });
}

/** Gives the stored object itself, and not the schema's copy: digests depend on the order of its keys. */
export function readDocument<T>({ column, schema, upgrades = {} }: DocumentKind<T>, text: string, owner: string): T {
  try {
    const { format = 1, ...fields } = JSON.parse(text) as Fields & { format?: number };
    if (!(format <= FORMAT)) throw new Error(`it is in format ${format}, and this cubekeeper knows only ${FORMAT}`);
    let document = fields;
    for (let from = format; from < FORMAT; from++) document = upgrades[from]?.(document) ?? document;
    const issue = schema.safeParse(document).error?.issues[0];
    if (issue) throw new Error(`${issue.path.join('.')}: ${issue.message}`);
    return document as T;
  } catch (error) {
    throw new Failure(
      'Failed',
      `cubekeeper.${column} of ${owner} cannot be read (${(error as Error).message}). ` +
        'If it was edited, restore the row. If a later cubekeeper wrote it, upgrade this one.',
    );
  }
}

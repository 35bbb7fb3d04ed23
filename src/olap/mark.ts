import { z } from 'zod';

/** The name of the annotation that makes a partition ours. */
export const MARK = 'cubekeeper';

export const markShape = z.looseObject({
  name: z.string(),
  axis: z.string(),
  layout: z.string(),
  label: z.string(),
  from: z.number(),
  to: z.number(),
  adopted: z.boolean().optional(),
});

/** A partition whose mark cannot be read is not ours. */
export function readMark<T>(shape: z.ZodType<T>, text: string | undefined): T | undefined {
  try {
    return text ? shape.parse(JSON.parse(text)) : undefined;
  } catch {
    return undefined;
  }
}

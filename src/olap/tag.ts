import { z } from 'zod';
import type { PartitionTag } from '../planning/plan.ts';

/** The name of the annotation that makes a partition ours. */
export const TAG_NAME = 'cubekeeper';

/** The annotation's JSON. It is the same in every format, and calls the partition key's ID `axis`. */
export const tagShape = z.object({
  name: z.string(),
  axis: z.string(),
  layout: z.string(),
  label: z.string(),
  from: z.number(),
  to: z.number(),
  adopted: z.boolean().optional(),
});

/** Signatures in the ledger are digests of this, so the order of its fields stays as it is. */
export function toAnnotation({
  name,
  keyId,
  layout,
  label,
  from,
  to,
  adopted,
}: PartitionTag): z.infer<typeof tagShape> {
  return { name, axis: keyId, layout, label, from, to, adopted };
}

/** A partition whose tag cannot be read is not ours. */
export function parseTag<T extends { axis: string }>(
  shape: z.ZodType<T>,
  text: string | undefined,
): (Omit<T, 'axis'> & { keyId: string }) | undefined {
  try {
    const { axis, ...tag } = shape.parse(JSON.parse(text ?? ''));
    return { ...tag, keyId: axis };
  } catch {
    return undefined;
  }
}

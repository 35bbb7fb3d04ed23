import { z } from 'zod';
import type { PartitionTag } from '../planning/plan.ts';

/** The name of the tag: the annotation that says cubekeeper manages a partition, and what the partition holds. */
export const TAG_NAME = 'cubekeeper';

/** The tag's JSON, for Multidimensional and Tabular alike. `axis` is the partition key's ID. */
export const tagShape = z.object({
  name: z.string(),
  axis: z.string(),
  layout: z.string(),
  label: z.string(),
  from: z.number(),
  to: z.number(),
  adopted: z.boolean().optional(),
});

/** The ledger stores digests of this JSON, so the order of its fields must not change. */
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

/** Gives `undefined` for a missing or unreadable tag, so that its partition counts as unmanaged. */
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

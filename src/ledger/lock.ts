import type { Db } from '../warehouse/db.ts';

/** Held to the end of the transaction. */
export async function lock(tx: Db, name: string, shared = false): Promise<void> {
  const statement = tx.dialect.lock(`cubekeeper ${name}`, shared);
  if (statement) await tx.run(statement);
}

import type { Db } from '../../db.ts';
import { stringLiteral } from '../../dialect.ts';
import { raw } from '../../sql.ts';
import type { MovedColumn } from '../../staging.ts';

/** The condition that history would not keep the value `v`. It fails where a cast does. */
function buildChangeTest({ staged, stored }: MovedColumn, v: string): string {
  const kept = `CAST(${v} AS ${stored.declared})`;
  if (stored.kind === 'text') {
    // A char(n) pads with spaces, which its cast to text drops again.
    const original = stored.type === 'bpchar' ? `rtrim(CAST(${v} AS text))` : `CAST(${v} AS text)`;
    return `CAST(${kept} AS text) COLLATE "C" <> ${original}`;
  }
  // These are only parsed, and have no single spelling to compare.
  if (staged.kind === 'text' || staged.type === 'json') return `${kept} IS NULL`;
  // A float's cast to numeric drops digits that its text has.
  const exact = stored.kind === 'float' && staged.kind === 'decimal' ? `CAST(${kept} AS text)` : kept;
  return `CAST(${exact} AS ${staged.declared}) IS DISTINCT FROM ${v}`;
}

/** PostgreSQL has no TRY_CAST, and its errors often omit the value. So after a failed cast, this tries row by row. */
export async function findChangedInPostgres(tx: Db, values: string, column: MovedColumn): Promise<string | undefined> {
  const block = `
    DECLARE item record; changed text;
    BEGIN
      BEGIN
        SELECT CAST(v AS text) INTO changed FROM ${values} WHERE ${buildChangeTest(column, 'v')} LIMIT 1;
      EXCEPTION WHEN data_exception OR feature_not_supported THEN
        BEGIN
          FOR item IN SELECT v FROM ${values} LOOP
            changed := CAST(item.v AS text);
            EXIT WHEN ${buildChangeTest(column, 'item.v')};
          END LOOP;
        EXCEPTION WHEN data_exception OR feature_not_supported THEN NULL;
        END;
      END;
      PERFORM set_config('cubekeeper.changed', json_build_array(changed)::text, true);
    END`;
  // A DO block returns nothing, so its answer goes through a setting that ends with the transaction.
  const [row] = await tx.query<{ value: string | null }>(
    raw(`DO ${stringLiteral(block)}; SELECT current_setting('cubekeeper.changed')::json ->> 0 AS value`),
  );
  return row!.value ?? undefined;
}

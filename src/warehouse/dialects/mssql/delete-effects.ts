import type { Db } from '../../db.ts';
import type { DeleteEffect } from '../../delete-effects.ts';
import type { Table } from '../../tables.ts';
import { listBaseObjects, queryBeside, quoteAsText } from './base-objects.ts';

/** sys.foreign_keys lists only keys of tables that the login has a right on. TableHasForeignRef reveals the others. */
const selectSqlServerEffects = (object: string): string => `
  SELECT 'key' AS cause, f.name, REPLACE(f.delete_referential_action_desc, '_', ' ') AS delete_action,
    CONCAT(OBJECT_SCHEMA_NAME(f.parent_object_id), '.', OBJECT_NAME(f.parent_object_id)) AS table_name
  FROM sys.foreign_keys f
  WHERE f.referenced_object_id = OBJECT_ID(${object}) AND f.delete_referential_action <> 0 AND f.is_disabled = 0
  UNION ALL
  SELECT 'trigger', t.name, NULL, NULL
  FROM sys.triggers t LEFT JOIN sys.trigger_events e ON e.object_id = t.object_id
  WHERE t.parent_id = OBJECT_ID(${object}) AND t.is_disabled = 0 AND COALESCE(e.type_desc, 'DELETE') = 'DELETE'
  UNION ALL
  SELECT 'hiddenKey', NULL, NULL, NULL
  WHERE OBJECTPROPERTY(OBJECT_ID(${object}), 'TableHasForeignRef') = 1
    AND NOT EXISTS (SELECT 1 FROM sys.foreign_keys WHERE referenced_object_id = OBJECT_ID(${object}))`;

export async function findSqlServerEffects(db: Db, staging: Table, history: Table): Promise<DeleteEffect[]> {
  const effects: DeleteEffect[] = [];
  for (const object of await listBaseObjects(db, staging)) {
    if (object.opaque) effects.push({ cause: 'hiddenSource', table_name: object.label });
    if (!object.database && object.sql === history.sql) effects.push({ cause: 'history', table_name: object.label });
    const rows = await queryBeside<DeleteEffect>(db, object, selectSqlServerEffects(quoteAsText(object.sql)));
    effects.push(...rows.map((row) => ({ ...row, table_name: row.table_name ?? object.label })));
  }
  return effects;
}

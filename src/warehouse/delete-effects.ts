// A move deletes from staging. This finds whatever would make that delete do more than remove the rows that it keeps.
import { badInput } from '../common/failure.ts';
import { listBaseObjects, queryBeside, quoteAsText } from './base-objects.ts';
import { DUCKDB_QUOTED_NAME } from './catalog.ts';
import type { Db } from './db.ts';
import type { Dialect } from './dialect.ts';
import { type Sql, sql } from './sql.ts';
import { type Table, tableLabel } from './tables.ts';

interface Effect {
  cause: keyof typeof EXPLANATIONS;
  /** The table or view that the cause belongs to. */
  table_name: string;
  /** Of the key, trigger or rule. */
  name?: string;
  /** What a key does on delete, such as SET NULL. */
  delete_action?: string;
}

const EXPLANATIONS = {
  key: ({ name, table_name, delete_action }: Effect): string =>
    `foreign key "${name}" of ${table_name} has ON DELETE ${delete_action}, so rows of that table would be ` +
    'deleted or changed too. Drop the key, or make it ON DELETE NO ACTION.',
  trigger: ({ name, table_name }: Effect): string =>
    `that fires trigger "${name}" of ${table_name}, which may change other rows. Drop or disable the trigger.`,
  rule: ({ name, table_name }: Effect): string =>
    `that fires rule "${name}" of ${table_name}, which may change other rows. Drop or disable the rule.`,
  hiddenKey: ({ table_name }: Effect): string =>
    `a foreign key that this login cannot see refers to ${table_name}, and may cascade. ` +
    'Drop the key, or grant the login VIEW DEFINITION on the table that has it.',
  hiddenSource: ({ table_name }: Effect): string =>
    `this login cannot see what ${table_name} reads from, so it cannot check for cascades and triggers. ` +
    'Grant it VIEW DEFINITION on that and on the tables under it, or name the table itself as staging.',
  history: ({ table_name }: Effect): string =>
    `that deletes from its history table, ${table_name}, too. Use a separate table for staging.`,
  widerChild: ({ table_name }: Effect): string =>
    `that deletes from ${table_name} too, which inherits from it, and whose further columns would be lost. ` +
    'End that with ALTER TABLE ... NO INHERIT, or add the columns to staging and history.',
  notATable: ({ table_name }: Effect): string =>
    `${table_name} is not a table that this database stores. Use an ordinary table for staging.`,
};

/** A login sees only the keys of tables that it has some right on, but staging's own property tells of any key. */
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

async function findSqlServerEffects(db: Db, staging: Table, history: Table): Promise<Effect[]> {
  const effects: Effect[] = [];
  for (const object of await listBaseObjects(db, staging)) {
    if (object.opaque) effects.push({ cause: 'hiddenSource', table_name: object.label });
    if (!object.database && object.sql === history.sql) effects.push({ cause: 'history', table_name: object.label });
    const rows = await queryBeside<Effect>(db, object, selectSqlServerEffects(quoteAsText(object.sql)));
    effects.push(...rows.map((row) => ({ ...row, table_name: row.table_name ?? object.label })));
  }
  return effects;
}

/**
 * A delete reaches partitions and inheriting tables, where it fires row triggers, but no rules or statement triggers.
 * In tgtype, 1 means FOR EACH ROW and 8 means DELETE. In ev_type, 4 means DELETE.
 */
const selectPostgresEffects = (staging: string, history: string): Sql => sql`
  WITH RECURSIVE root AS (SELECT ${staging}::regclass::oid AS id),
  tree AS (SELECT id FROM root UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = id),
  effects (cause, owner, name, delete_action) AS (
    SELECT 'key', conrelid, conname::text,
      CASE confdeltype WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' ELSE 'SET DEFAULT' END
    FROM pg_constraint JOIN tree ON confrelid = id
    WHERE contype = 'f' AND confdeltype IN ('c', 'n', 'd')
      AND conparentid NOT IN (SELECT oid FROM pg_constraint JOIN tree ON confrelid = id)
    UNION ALL SELECT 'trigger', id, tgname::text, NULL FROM pg_trigger JOIN tree ON tgrelid = id
    WHERE NOT tgisinternal AND tgenabled <> 'D' AND tgtype & 8 <> 0 AND (tgtype & 1 <> 0 OR id IN (TABLE root))
    UNION ALL SELECT 'rule', id, rulename::text, NULL FROM pg_rewrite JOIN root ON ev_class = id
    WHERE ev_type = '4' AND ev_enabled <> 'D'
    UNION ALL SELECT 'history', id, NULL, NULL FROM tree WHERE id = ${history}::regclass
    UNION ALL SELECT DISTINCT 'widerChild', id, NULL, NULL FROM pg_attribute JOIN tree ON attrelid = id
    WHERE NOT attisdropped AND attname NOT IN (SELECT attname FROM pg_attribute JOIN root ON attrelid = id)
    UNION ALL SELECT 'notATable', id, NULL, NULL FROM pg_class JOIN tree ON oid = id WHERE relkind NOT IN ('r', 'p'))
  SELECT cause, name, delete_action, s.nspname || '.' || o.relname AS table_name
  FROM effects JOIN pg_class o ON o.oid = owner JOIN pg_namespace s ON s.oid = o.relnamespace
  ORDER BY cause, name`;

/** DuckDB's foreign keys have no actions. */
const selectDuckDbEffects = (staging: string): Sql => sql`
  SELECT 'trigger' AS cause, trigger_name AS name, schema_name || '.' || table_name AS table_name
  FROM duckdb_triggers()
  WHERE database_name = current_database() AND ${DUCKDB_QUOTED_NAME} = ${staging} AND event_manipulation = 'DELETE'`;

const FIND_EFFECTS: Record<Dialect['name'], (db: Db, staging: Table, history: Table) => Promise<Effect[]>> = {
  mssql: findSqlServerEffects,
  postgres: (db, staging, history) => db.query(selectPostgresEffects(staging.sql, history.sql)),
  duckdb: async (db, staging) =>
    staging.isView
      ? [{ cause: 'notATable', table_name: tableLabel(staging) }]
      : db.query(selectDuckDbEffects(staging.sql)),
};

export async function ensureNoDeleteEffects(db: Db, staging: Table, history: Table): Promise<void> {
  const [effect] = await FIND_EFFECTS[db.dialect.name](db, staging, history);
  if (!effect) return;
  throw badInput(`A move deletes the rows of ${tableLabel(staging)}, but ${EXPLANATIONS[effect.cause](effect)}`);
}

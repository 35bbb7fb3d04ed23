import { type Sql, sql } from '../../sql.ts';

/**
 * A delete reaches partitions and inheriting tables, where it fires row triggers, but no rules or statement triggers.
 * In tgtype, 1 means FOR EACH ROW and 8 means DELETE. In ev_type, 4 means DELETE.
 */
export const selectPostgresEffects = (staging: string, history: string): Sql => sql`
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

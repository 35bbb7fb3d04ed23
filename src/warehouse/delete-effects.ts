// A move deletes from staging. This refuses a table where that delete would do more, such as cascade or fire a trigger.
import { badInput } from '../common/failure.ts';
import type { Db } from './db.ts';
import { type Table, tableLabel } from './tables.ts';

export interface DeleteEffect {
  cause: keyof typeof EXPLANATIONS;
  /** The table or view that the cause belongs to. */
  table_name: string;
  /** Of the key, trigger or rule. */
  name?: string;
  /** What a key does on delete, such as SET NULL. */
  delete_action?: string;
}

const EXPLANATIONS = {
  key: ({ name, table_name, delete_action }: DeleteEffect): string =>
    `foreign key "${name}" of ${table_name} has ON DELETE ${delete_action}, so rows of that table would be ` +
    'deleted or changed too. Drop the key, or make it ON DELETE NO ACTION.',
  trigger: ({ name, table_name }: DeleteEffect): string =>
    `that fires trigger "${name}" of ${table_name}, which may change other rows. Drop or disable the trigger.`,
  rule: ({ name, table_name }: DeleteEffect): string =>
    `that fires rule "${name}" of ${table_name}, which may change other rows. Drop or disable the rule.`,
  hiddenKey: ({ table_name }: DeleteEffect): string =>
    `a foreign key that this login cannot see refers to ${table_name}, and may cascade. ` +
    'Drop the key, or grant the login VIEW DEFINITION on the table that has it.',
  hiddenSource: ({ table_name }: DeleteEffect): string =>
    `this login cannot see what ${table_name} reads from, so it cannot check for cascades and triggers. ` +
    'Grant it VIEW DEFINITION on that and on the tables under it, or name the table itself as staging.',
  history: ({ table_name }: DeleteEffect): string =>
    `that deletes from its history table, ${table_name}, too. Use a separate table for staging.`,
  widerChild: ({ table_name }: DeleteEffect): string =>
    `that deletes from ${table_name} too, which inherits from it, and whose further columns would be lost. ` +
    'End that with ALTER TABLE ... NO INHERIT, or add the columns to staging and history.',
  notATable: ({ table_name }: DeleteEffect): string =>
    `${table_name} is not a table that this database stores. Use an ordinary table for staging.`,
};

export async function ensureNoDeleteEffects(db: Db, staging: Table, history: Table): Promise<void> {
  const [effect] = await db.dialect.move.findDeleteEffects(db, staging, history);
  if (!effect) return;
  throw badInput(`A move deletes the rows of ${tableLabel(staging)}, but ${EXPLANATIONS[effect.cause](effect)}`);
}

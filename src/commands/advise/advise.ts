import { badInput } from '../../common/failure.ts';
import type { Db } from '../../warehouse/db.ts';
import type { ColumnProfile } from '../../warehouse/profile-column.ts';
import { type Profile, profileTable } from '../../warehouse/profile.ts';
import { resolveColumn, resolveTable, tableLabel } from '../../warehouse/tables.ts';
import type { Hints } from './advice.ts';
import { adviseAnalysisServices, type Server, type SsasAdvice } from './analysis-services.ts';
import { estimateGrowth, type Growth, isDated, rankDateKeys } from './date-keys.ts';
import { adviseMicroStrategy, type MicroStrategyAdvice } from './microstrategy.ts';

export const ENGINES = ['ssas', 'microstrategy'] as const;

export interface Question extends Partial<Hints>, Server {
  engine: (typeof ENGINES)[number];
}

export interface Report extends Omit<Profile, 'columns'>, SsasAdvice, MicroStrategyAdvice {
  columns: Pick<ColumnProfile, 'name' | 'kind' | 'distinct' | 'nullShare' | 'topShare'>[];
  growth?: Growth;
}

/** Checks the question before it reads a row. */
export async function advise(db: Db, typed: string, question: Question): Promise<Report> {
  const rules = rulesFor(question);
  const table = await resolveTable(db, typed);
  const resolve = (names: string[] = []): string[] =>
    names.map((name) => resolveColumn(table.columns, name, tableLabel(table)).name);
  const hints = { joins: resolve(question.joins), filtered: resolve(question.filtered) };
  const profile = await profileTable(db, table);
  const { columns, rows } = profile;
  return {
    ...profile,
    columns: columns.map(({ name, kind, distinct, nullShare, topShare }) => ({
      name,
      kind,
      distinct,
      nullShare,
      topShare,
    })),
    growth: estimateGrowth(
      columns,
      rows,
      rankDateKeys(columns.filter(isDated), [], question.engine === 'ssas' ? hints.filtered : []),
    ),
    ...rules(profile, hints),
  };
}

function rulesFor(question: Question): (profile: Profile, hints: Hints) => SsasAdvice | MicroStrategyAdvice {
  const { engine, cores, partitionLimit } = question;
  if (engine === 'ssas') return (profile, hints) => adviseAnalysisServices(profile, hints, question);
  if (partitionLimit !== undefined) throw badInput('--edition is for Analysis Services. Leave it out.');
  if (!cores) throw badInput("--for microstrategy needs --cores, the number of the MicroStrategy server's cores.");
  return (profile, hints) => adviseMicroStrategy(profile, hints, cores);
}

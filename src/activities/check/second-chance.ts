// A standing difference is not reloaded pass after pass. Two events may have cured it, and each earns one more reload.
import type { Difference, Unverified } from '../../planning/ledger.ts';
import type { DatabaseState } from '../../warehouse/control/epoch.ts';
import { dueDimensions } from '../commit/dimensions.ts';
import { groupIn } from '../selection.ts';
import type { Services } from '../services.ts';
import type { Subject } from '../subject.ts';
import { MISMATCH, reloads } from './totals.ts';

type Event = NonNullable<Difference['retriedAfter']>[number];

/** Gives the subject to plan from, with the reloads among its marks. */
export async function withSecondChance(
  services: Services,
  subject: Subject,
  state: DatabaseState,
  auditing: boolean,
): Promise<Subject> {
  const { ledger, installed } = subject;
  const suspects = ledger.unverified.filter((each) => each.reload === 'done');
  if (!ledger.difference || suspects.length === 0) return subject;
  const { retriedAfter = [] } = ledger.difference;

  // The member whose absence had facts discarded may have come.
  const dimensionChanged = async (): Promise<boolean> => {
    const model = await services.olap(installed.database).readModel();
    const checked = [groupIn(model, installed)].filter((group) => group !== undefined);
    return (
      (await dueDimensions(services.warehouse, model, state, { checked, loading: [], managed: checked })).length > 0
    );
  };
  let event: Event | undefined;
  if (!retriedAfter.includes('dimension') && (await dimensionChanged())) event = 'dimension';
  else if (!retriedAfter.includes('audit') && auditing) event = 'audit';
  if (!event) return subject;

  const unverified = ledger.unverified.map((each): Unverified => (each.reload ? { ...each, reload: 'asked' } : each));
  const marks = reloads(subject, suspects, MISMATCH).map((mark) => ({ ...mark, key: installed.key }));
  return {
    ...subject,
    marks: [...subject.marks, ...marks],
    ledger: { ...ledger, unverified, difference: { ...ledger.difference, retriedAfter: [...retriedAfter, event] } },
  };
}

// One measure group's status, from its row in measure_group and its ledger.
import { sum, unique } from '../common/collections.ts';
import { fold } from '../common/text.ts';
import { type GroupLedger, openUnits } from '../planning/ledger.ts';
import { type Range, UNDATED } from '../planning/ranges.ts';
import { sizeWarnings } from '../planning/sizing.ts';
import type { InstalledGroup } from '../warehouse/control/groups.ts';
import { plainMessage, plainName } from './plain.ts';
import type { GroupState, GroupStatus, PartitionState, PartitionStatus, Proven } from './status.ts';

export interface Backlog {
  rows?: number;
  warning?: string;
}

type Held = Range & { name: string; rows: number; state: PartitionState };

const byName = new Intl.Collator('en', { numeric: true }).compare;

export function groupStatus(group: InstalledGroup, ledger: GroupLedger, backlog: Backlog): GroupStatus {
  const { kind } = group.settings.partitions;
  const error = group.foundDifference ?? group.lastError ?? ledger.difference?.message;
  const warnings = [
    ...(ledger.planned?.warnings ?? []),
    ledger.planned?.verdict?.warning,
    backlog.warning,
    ...sizeWarnings(ledger.records, group.settings.partitions),
  ];
  return {
    database: plainName(group.database),
    cube: plainName(group.cube),
    name: plainName(group.name),
    kind,
    state: stateOf(group, ledger, error !== undefined),
    lastSuccess: group.lastSuccess?.toISOString(),
    lastError: error && plainMessage(error),
    rows: sum(ledger.records, (record) => record.rows),
    backlog: backlog.rows,
    proven: provenIn(ledger),
    warnings: unique(warnings.flatMap((warning) => (warning ? [plainMessage(warning)] : []))),
    partitions: partitionsOf(ledger, kind === 'rolling'),
  };
}

function provenIn({ proof = {} }: GroupLedger): Proven {
  const time = (ms: number | undefined): string | undefined =>
    ms === undefined ? undefined : new Date(ms).toISOString();
  return {
    measures: proof.totals?.measures.map(plainName) ?? [],
    totalsAt: time(proof.totals?.at),
    rowCountAt: time(proof.countedAt),
    everyPeriodAt: time(proof.comparedAt),
    limit: proof.unproven && plainMessage(proof.unproven),
  };
}

function stateOf(group: InstalledGroup, ledger: GroupLedger, failing: boolean): GroupState {
  if (!group.active) return 'inactive';
  if (failing) return 'failing';
  if (openUnits(ledger).length > 0) return 'loading';
  return group.lastSuccess ? 'ok' : 'new';
}

/** What the cube holds, and what is planned for it. */
function partitionsOf({ records, units }: GroupLedger, dated: boolean): PartitionStatus[] {
  const held = new Map<string, Held>(records.map((record) => [fold(record.name), { ...record, state: 'loaded' }]));
  for (const unit of units) {
    const state = unit.failure === undefined || unit.untried ? 'pending' : 'failed';
    for (const planned of [...unit.puts.map((put) => put.mark), ...unit.drops]) {
      held.set(fold(planned.name), { ...planned, rows: 0, ...held.get(fold(planned.name)), state });
    }
  }
  const bound = (tick: number): string | undefined =>
    dated && Math.abs(tick) < UNDATED ? new Date(tick).toISOString().slice(0, 16) : undefined;
  return [...held.values()]
    .sort((a, b) => a.from - b.from || byName(a.name, b.name))
    .map(({ name, state, rows, from, to }) => ({
      name: plainName(name),
      state,
      rows,
      from: bound(from),
      to: bound(to),
    }));
}

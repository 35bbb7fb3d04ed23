// One measure group's status, from its row in measure_group and its ledger.
import { sum, unique } from '../common/collections.ts';
import { fold } from '../common/text.ts';
import type { InstalledGroup } from '../ledger/groups.ts';
import { type GroupLedger, openChangeSets } from '../planning/ledger.ts';
import { type Range, UNDATED } from '../planning/ranges.ts';
import { sizeWarnings } from '../planning/sizing.ts';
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
    state: judgeState(group, ledger, error !== undefined),
    lastSuccess: group.lastSuccess?.toISOString(),
    lastError: error && plainMessage(error),
    rows: sum(ledger.records, (record) => record.rows),
    backlog: backlog.rows,
    proven: provenIn(ledger),
    warnings: unique(warnings.flatMap((warning) => (warning ? [plainMessage(warning)] : []))),
    partitions: listPartitions(ledger, kind === 'rolling'),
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

function judgeState(group: InstalledGroup, ledger: GroupLedger, failing: boolean): GroupState {
  if (!group.active) return 'inactive';
  if (failing) return 'failing';
  if (openChangeSets(ledger).length > 0) return 'loading';
  return group.lastSuccess ? 'ok' : 'new';
}

/** What the cube holds, and what is planned for it. */
function listPartitions({ records, changeSets }: GroupLedger, dated: boolean): PartitionStatus[] {
  const held = new Map<string, Held>(records.map((record) => [fold(record.name), { ...record, state: 'loaded' }]));
  for (const changeSet of changeSets) {
    const state = changeSet.failure === undefined ? 'pending' : 'failed';
    for (const planned of [...changeSet.puts.map((put) => put.tag), ...changeSet.drops]) {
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

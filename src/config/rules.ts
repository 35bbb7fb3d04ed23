// What must hold between values that are each well formed.
import { fold, groupLabel } from '../common/text.ts';
import { GRAINS, nests } from '../planning/calendar.ts';
import { shortTableKey } from '../sql/names.ts';
import { entraProblems } from './cloud.ts';
import type { GroupConfig, RollingPartitions, ServerConfig } from './settings.ts';
import type { Path, Source } from './source.ts';

export interface PlacedGroup {
  group: GroupConfig;
  path: Path;
}

type Report = (keys: Path, problem: string) => void;

export function checkServer(source: Source, server: ServerConfig, path: Path): void {
  const report: Report = (keys, problem) => source.report([...path, ...keys], problem);
  const { auth } = server;
  for (const [key, problem] of entraProblems(server)) report([key], problem);
  const login = { basic: 'Basic', ntlm: 'NTLM', anonymous: undefined, kerberos: undefined, entra: undefined }[auth];
  for (const key of ['user', 'password'] as const) {
    if (login && !server[key]) report([key], `is missing. ${login} auth needs it.`);
    if (auth === 'anonymous' && server[key]) {
      report([key], 'is not used by anonymous auth. Remove it, or set auth to basic.');
    }
    if (auth === 'kerberos' && server[key]) {
      report([key], "is not used by Kerberos, which takes the ticket of the worker's own account. Remove it.");
    }
  }
  if (server.spn && auth !== 'kerberos') report(['spn'], 'is only for Kerberos. Remove it, or set auth to kerberos.');
  if (server.ca && /^http:/i.test(server.url)) report(['ca'], 'needs an https:// address. Change url, or remove it.');
}

export function checkGroups(source: Source, groups: PlacedGroup[]): void {
  const named = new Map<string, PlacedGroup>();
  const staged = new Map<string, PlacedGroup>();
  const histories = new Map(groups.map((each) => [shortTableKey(each.group.settings.table), each]));
  const where = ({ group, path }: PlacedGroup): string => `${groupLabel(group)} on line ${source.lineOf(path)}`;

  for (const placed of groups) {
    const { group, path } = placed;
    const report: Report = (keys, problem) => source.report([...path, ...keys], problem);
    checkLoading(group, report);
    checkForeignPartitions(group, report);
    if (group.settings.partitions.kind === 'rolling') checkGrains(group.settings.partitions, report);
    if (group.settings.partitions.kind === 'hash') checkHashed(group, report);

    const name = JSON.stringify([group.database, group.cube, group.name].map(fold));
    if (named.has(name)) report([], `repeats ${where(named.get(name)!)}. Keep one.`);
    else named.set(name, placed);

    const { staging, table } = group.settings;
    if (!staging || !table) continue;
    const refuse = (cause: string): void => report(['staging'], `is "${staging}", ${cause}`);
    const first = staged.get(shortTableKey(staging)) ?? placed;
    staged.set(shortTableKey(staging), first);
    const reader = histories.get(shortTableKey(staging));
    if (reader) {
      refuse(`which is the table of ${where(reader)}. Each pass empties staging, so it must be a table of its own.`);
    } else if (first.group.database !== group.database) {
      refuse(`which ${where(first)} stages in another database. Remove staging here, and the table is compared.`);
    } else if (shortTableKey(first.group.settings.table) !== shortTableKey(table)) {
      refuse(`which ${where(first)} moves into ${first.group.settings.table}. A staging table feeds one table.`);
    }
  }
}

function checkLoading({ settings }: GroupConfig, report: Report): void {
  if (settings.partitions.kind === 'listed') {
    for (const key of ['table', 'staging', 'query'] as const) {
      if (settings[key]) report([key], 'does not go with listed partitions, which have their own queries. Remove one.');
    }
  } else if (!settings.table) {
    report(['table'], 'is missing. Expected the fact table, such as dbo.Orders, unless partitions is listed.');
  }
  if (settings.fingerprint && settings.staging) {
    report(['fingerprint'], 'does not go with staging, whose appends need a fingerprint that adds up. Remove one.');
  }
}

function checkHashed({ settings: { adopts, slice, lookback } }: GroupConfig, report: Report): void {
  const cause = 'does not go with hash partitions, which have no dates.';
  if (adopts.length > 0) report(['adopts'], `${cause} List the partitions under replaces.`);
  if (slice) report(['slice'], `${cause} Remove it.`);
  if (lookback) report(['lookback'], `${cause} Remove it.`);
}

function checkGrains({ grain, recent = {}, key }: RollingPartitions, report: Report): void {
  let coarser = grain;
  for (const tier of GRAINS.filter((each) => recent[each]).reverse()) {
    if (nests(tier, coarser)) {
      coarser = tier;
      continue;
    }
    const accepted = GRAINS.filter((each) => nests(each, coarser)).join(', ') || 'none';
    report(['partitions', 'recent', tier], `does not nest in ${coarser}. Grains that do: ${accepted}.`);
  }
  const finest = key === 'yyyymm' ? 'month' : 'day';
  if (key && coarser !== 'all' && GRAINS.indexOf(coarser) < GRAINS.indexOf(finest)) {
    report(['partitions', 'key'], `is "${key}", which cannot be cut by ${coarser}. Use ${finest} or a coarser grain.`);
  }
}

function checkForeignPartitions({ settings }: GroupConfig, report: Report): void {
  const { replaces, ignores, adopts, partitions } = settings;
  const fates = new Map<string, string>();
  for (const [key, names] of Object.entries({ replaces, ignores, adopts: adopts.map(({ name }) => name) })) {
    for (const [i, name] of names.entries()) {
      if (fates.has(fold(name))) report([key, i], `is "${name}", which ${fates.get(fold(name))} lists too. Keep one.`);
      fates.set(fold(name), key);
    }
  }
  for (const [i, { from = -Infinity, to = Infinity, frozen }] of adopts.entries()) {
    if (frozen && partitions.kind !== 'rolling') {
      report(['adopts', i, 'frozen'], 'needs partitions by date, to keep its range apart. List it under ignores.');
    } else if (frozen && to === Infinity)
      report(['adopts', i], 'is frozen and has no end, so no new row would load. Set to.');
    if (from >= to) report(['adopts', i], 'ends before it starts. Expected from to be earlier than to.');
  }
}

import { type Command, InvalidArgumentError, Option } from 'commander';
import { type Bar, percent, rowsText } from '../../commands/advise/advice.ts';
import { advise, ENGINES, type Question, type Report } from '../../commands/advise/advise.ts';
import { chunks, sum } from '../../common/collections.ts';
import { count } from '../../common/text.ts';
import { loadConfig } from '../../config/load.ts';
import { STANDARD_PARTITION_LIMIT } from '../../olap/limits.ts';
import { openWarehouse } from '../../warehouse/open.ts';
import type { GlobalOptions } from '../command.ts';
import { columns, type Output } from '../output.ts';

const LIMITS = {
  enterprise: undefined,
  standard: STANDARD_PARTITION_LIMIT.multidimensional,
  'standard-tabular': STANDARD_PARTITION_LIMIT.tabular,
};
const MOST_CORES = 4096;
const MOST_BARS = 12;
const BAR_WIDTH = 30;

interface Options extends GlobalOptions {
  for: Question['engine'];
  cores?: number;
  edition?: keyof typeof LIMITS;
  join?: string[];
  filtered?: string[];
  warehouse?: string;
}

export function define(command: Command): void {
  const collect = (name: string, earlier: string[] = []): string[] => [...earlier, name];
  command
    .argument('<table>', 'a table or view in the warehouse')
    .addOption(new Option('--for <engine>', 'whose rules to apply').choices(ENGINES).default('ssas'))
    .option('--cores <number>', "the server's cores; needed for MicroStrategy", parseCores)
    .addOption(new Option('--edition <name>', 'of Analysis Services').choices(Object.keys(LIMITS)))
    .option('--join <column>', 'a column that joins other tables; may be repeated', collect)
    .option('--filtered <column>', 'a column that queries often filter on; may be repeated', collect)
    .option('--warehouse <url>', "where the table is (default: the config's warehouse)");
}

function parseCores(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MOST_CORES) return Number(text);
  throw new InvalidArgumentError(`Write a number from 1 to ${MOST_CORES}.`);
}

export async function run(options: Options, output: Output, [table]: string[]): Promise<void> {
  const { for: engine, cores, edition, join: joins, filtered } = options;
  const warehouse = await openWarehouse(options.warehouse ?? loadConfig(options.config).warehouse);
  const question = { engine, cores, joins, filtered, partitionLimit: edition && LIMITS[edition] };
  const report = await advise(warehouse, table!, question).finally(() => warehouse.close());
  output.result(report, report.verdict === 'empty' ? [report.summary] : describe(report));
}

function describe(report: Report): string[] {
  const { growth, keys, layouts = [], histogram, config } = report;
  const sections = [
    [
      `${report.table} has ${rowsText(report.rows)}.`,
      ...(report.estimated
        ? [`Every other figure is an estimate from a sample of ${rowsText(report.sampledRows)}.`]
        : []),
      ...(growth
        ? [`By ${growth.by}, it grew by ${rowsText(growth.rowsPerDay)} a day from ${growth.from} to ${growth.to}.`]
        : []),
    ],
    titled(
      'Columns',
      report.columns.map(({ name, kind, distinct, nullShare, topShare }) => [
        name,
        kind,
        count(distinct, 'value'),
        `${percent(nullShare)} null`,
        `${percent(topShare)} on the commonest`,
      ]),
    ),
    titled(
      'Keys, best first',
      keys.map(({ column, score, reasons }) => [column, score ? String(score) : 'unusable', reasons.join('; ')]),
    ),
    titled(
      'Grains, best first',
      layouts.map(({ grain, partitions, typicalRows, largestRows, fault }) => [
        grain,
        count(partitions, 'partition'),
        `typically ${rowsText(typicalRows)}`,
        `at most ${rowsText(largestRows)}`,
        fault ?? '',
      ]),
    ),
    histogram ? titled(histogram.title, draw(histogram.bars)) : [],
    [report.summary, ...report.notes],
    config ? ["Add this to the measure group's entry:", `  ${config}`] : [],
  ];
  return sections.filter((lines) => lines.length > 0).flatMap((lines, i) => (i > 0 ? ['', ...lines] : lines));
}

const titled = (title: string, rows: string[][]): string[] => (rows.length > 0 ? [`${title}:`, ...columns(rows)] : []);

/** Neighbours share a bar, which shows their average, so that a short last run does not look like a drop. */
function draw(bars: Bar[]): string[][] {
  const runs = chunks(bars, Math.ceil(bars.length / MOST_BARS));
  const means = runs.map((each) => sum(each, ({ rows }) => rows) / each.length);
  const most = Math.max(1, ...means);
  return runs.map((each, i) => [
    each.length > 1 ? `${each[0]!.label} to ${each.at(-1)!.label}` : each[0]!.label,
    '█'.repeat(Math.ceil((means[i]! / most) * BAR_WIDTH)),
    rowsText(means[i]!) + (each.length > 1 ? ' each' : ''),
  ]);
}

import type { Command } from 'commander';
import { compareGroups, type GroupComparison } from '../../commands/verify.ts';
import { count } from '../../common/text.ts';
import { loadConfig } from '../../config/load.ts';
import type { Problem } from '../../contracts/passes.ts';
import { describeDifferences } from '../../planning/readings.ts';
import { columns, type Output } from '../output.ts';
import { addSelectionOptions, passInput, type PassOptions } from '../pass-options.ts';
import { withServices } from '../services.ts';

export function define(command: Command): void {
  addSelectionOptions(command);
}

export async function run(options: PassOptions, output: Output): Promise<void> {
  const config = loadConfig(options.config);
  const input = passInput(config, options);
  const groups = await withServices(config, (services) => compareGroups(services, input));
  output.result({ groups }, groups.flatMap(describe), findProblem(groups));
}

function findProblem(groups: GroupComparison[]): Problem | undefined {
  const differences = groups
    .filter(({ status }) => status === 'different')
    .map(({ group, measures }): Problem => ({
      kind: 'Failed',
      message: `${group}: ${describeDifferences(measures)}.`,
    }));
  const problems = [...differences, ...groups.flatMap(({ problem }) => problem ?? [])];
  if (problems[0]) return { kind: problems[0].kind, message: problems.map(({ message }) => message).join('\n') };
  // A script must not take silence for proof.
  if (groups.some(({ status }) => status === 'equal')) return undefined;
  return { kind: 'Failed', message: 'Nothing could be compared, so the cube is not known to be right.' };
}

function describe({ database, group, status, measures, notCompared, stagedRows }: GroupComparison): string[] {
  return [
    `${database}/${group}: ${status}` + (stagedRows > 0 ? `, with ${count(stagedRows, 'row')} still in staging` : ''),
    ...columns(
      measures.map(({ measure, cube, table, equal }) => [
        measure,
        `cube ${cube}`,
        `table ${table}`,
        equal ? '' : 'differs',
      ]),
    ),
    ...notCompared.map((reason) => `  Not compared: ${reason}.`),
  ];
}

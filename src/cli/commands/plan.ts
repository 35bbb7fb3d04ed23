import type { Command } from 'commander';
import { type DatabasePreview, previewPass } from '../../commands/plan.ts';
import { count } from '../../common/text.ts';
import { loadConfig } from '../../config/load.ts';
import { columns, type Output } from '../output.ts';
import { addPassOptions, passInput, type PassOptions } from '../pass-options.ts';
import { withServices } from '../services.ts';

export function define(command: Command): void {
  addPassOptions(command).option('--script', 'also print the XMLA that would be sent');
}

export async function run(options: PassOptions & { script?: boolean }, output: Output): Promise<void> {
  const config = loadConfig(options.config);
  const input = passInput(config, options);
  const preview = await withServices(config, (services) => previewPass(services, input, { script: !!options.script }));
  const problems = preview.databases.flatMap(({ groups }) => groups.flatMap(({ problem }) => problem ?? []));
  const problem = problems[0] && { kind: problems[0].kind, message: problems.map(({ message }) => message).join('\n') };
  output.result(preview, preview.databases.flatMap(describe), problem);
}

function describe({ database, asOf, dimensions, groups, warnings, scripts = [] }: DatabasePreview): string[] {
  return [
    `${database} as of ${asOf}`,
    ...(dimensions.length > 0 ? [`  Dimensions: ${dimensions.join(', ')}`] : []),
    ...groups.flatMap(({ group, stagedRows, changes, problem }) => [
      `  ${group}: ${problem ? 'would fail' : count(changes.length, 'change')}` +
        (stagedRows > 0 ? `, ${count(stagedRows, 'row')} in staging` : ''),
      ...columns(
        changes.map(({ action, partition, rows, reason }) => [action, partition, count(rows, 'row'), reason]),
        '    ',
      ),
    ]),
    ...warnings.map((warning) => `  Warning: ${warning}`),
    ...scripts,
  ];
}

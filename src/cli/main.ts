#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { classify } from '../common/classify.ts';
import { badInput, Failure } from '../common/failure.ts';
import { redact } from '../common/secrets.ts';
import { suggest } from '../common/text.ts';
import { type CommandModule, DEFAULT_CONFIG } from './command.ts';
import { COMMANDS } from './commands/index.ts';
import { Output } from './output.ts';

const { version, description } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
// Known before parsing, so that a mistake in the arguments is reported as JSON too.
const output = new Output(process.argv.includes('--json'));

const program = new Command('cubekeeper')
  .description(description)
  .version(version)
  .option('--config <file>', 'the config file', DEFAULT_CONFIG)
  .option('--json', 'print one JSON document on standard output')
  .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
  .configureOutput({ outputError: () => undefined })
  .helpCommand(false)
  .exitOverride()
  .hook('preSubcommand', async (_, command) => {
    const module: CommandModule = await COMMANDS[command.name()]![1]();
    module.define?.(command);
    command.action(() => module.run(command.optsWithGlobals() as never, output, command.args));
  })
  .on('command:*', ([name]: [string]) => {
    throw badInput(`There is no command "${name}". ${suggest(name, Object.keys(COMMANDS))}`);
  });
for (const [name, [summary]] of Object.entries(COMMANDS)) program.command(name).description(summary);

try {
  await program.parseAsync();
} catch (error) {
  // classify would clip the list of a config's problems to what fits in a workflow history.
  if (error instanceof Failure) output.fail({ kind: error.kind, message: redact(error.message) });
  else if (!(error instanceof CommanderError)) output.fail(classify(error));
  else if (error.code === 'commander.help') output.fail(badInput('Name one of the commands.'));
  else if (error.exitCode !== 0) output.fail(badInput(`${error.message.replace(/^error: /, '')}\nSee --help.`));
}

// A call that a command gave up on may still be waiting for its server.
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
process.exit();

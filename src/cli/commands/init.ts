import { existsSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { draftConfig, PASSWORD_VARIABLE } from '../../commands/init/draft.ts';
import { type Proposal, proposeAll } from '../../commands/init/proposal.ts';
import { classify } from '../../common/classify.ts';
import { badInput } from '../../common/failure.ts';
import { count, findNamed, groupLabel, list } from '../../common/text.ts';
import { defaultAuth, entraProblems } from '../../config/cloud.ts';
import { AUTHS, type ServerConfig } from '../../config/settings.ts';
import { connectOlap, databaseNames } from '../../olap/connect.ts';
import { readModelFile } from '../../olap/model-file.ts';
import type { Model } from '../../olap/olap.ts';
import type { GlobalOptions } from '../command.ts';
import { columns, type Output } from '../output.ts';

interface Options extends GlobalOptions, Partial<Pick<ServerConfig, 'auth' | 'tenant' | 'user' | 'spn' | 'ca'>> {
  server?: string;
  model?: string;
  database?: string;
}

const SCHEMA = new URL('../../cubekeeper.schema.json', import.meta.url).href;

export function define(command: Command): void {
  const model = new Option('--model <file>', 'an .asdatabase, .bim or .xmla file to read in place of a server');
  command
    .option('--server <url>', 'the address of msmdpump.dll, or an asazure:// or powerbi:// address')
    .option('--database <name>', 'needed where the server has several')
    .option('--user <name>', `the login, whose password is read from ${PASSWORD_VARIABLE}`)
    .addOption(new Option('--auth <kind>', 'how to log in').choices(AUTHS))
    .option('--tenant <id>', 'for Entra, the tenant; --user is then a client ID')
    .option('--spn <name>', "for Kerberos, the pump's service principal name")
    .option('--ca <file>', 'a PEM file with the authorities to trust')
    .addOption(model.conflicts(['server', 'user', 'auth', 'tenant', 'spn', 'ca']));
}

export async function run(options: Options, output: Output): Promise<void> {
  const file = options.config;
  if (existsSync(file)) throw badInput(`${file} exists, and init never overwrites. Name another with --config.`);
  const server = options.model === undefined ? buildServerConfig(options) : undefined;
  const model = server ? await readServer(server, options.database) : readModelFile(options.model!);
  if (!server && options.database !== undefined && !findNamed([model], options.database)) {
    throw badInput(`${options.model} defines "${model.name}", and not "${options.database}". Leave --database out.`);
  }
  const proposals = proposeAll(model);
  const { text, variables } = draftConfig(model.name, proposals, SCHEMA, server);
  try {
    writeFileSync(file, text, { flag: 'wx' });
  } catch (error) {
    throw badInput(`${file} cannot be created: ${classify(error).message}.`);
  }
  const groups = proposals.map(({ group, obstacle, by, adopts, replaces }) => ({
    group: groupLabel(group),
    by: by?.name,
    adopts: adopts.map(({ name }) => name),
    replaces: replaces.map(({ name }) => name),
    leftOut: obstacle,
  }));
  output.result({ file, database: model.name, variables, groups }, [
    `Wrote ${file} for ${model.name}, which has ${count(groups.length, 'measure group')}.`,
    ...columns(proposals.map((each) => [groupLabel(each.group), describe(each)])),
    `Read it, set ${list(variables)} in the environment, and run "cubekeeper doctor".`,
  ]);
}

function buildServerConfig({ server: url, user, auth: chosen, tenant, spn, ca }: Options): ServerConfig {
  if (!url) throw badInput('Name a server with --server URL, or a model file with --model FILE.');
  const auth = chosen ?? defaultAuth({ url, user });
  const password = user && process.env[PASSWORD_VARIABLE];
  if (auth !== 'entra' && Boolean(user) !== (auth === 'basic' || auth === 'ntlm')) {
    throw badInput(`--auth ${auth} ${user ? 'takes no' : 'needs'} --user.`);
  }
  if (user && !password)
    throw badInput(`Set the environment variable ${PASSWORD_VARIABLE} to the password of ${user}.`);
  if (spn && auth !== 'kerberos') throw badInput('--spn needs --auth kerberos.');
  if (ca && /^http:/i.test(url)) throw badInput('--ca needs an https:// address.');
  const server = { url, auth, tenant, user, password, spn, ca: ca && resolve(ca) };
  const [problem] = entraProblems(server);
  if (problem) throw badInput(`--${problem.join(' ')}`);
  return server;
}

async function readServer(server: ServerConfig, database: string | undefined): Promise<Model> {
  const names = database === undefined ? await databaseNames(server) : [database];
  if (names.length === 1) return connectOlap(server, names[0]!).readModel();
  if (names.length > 1) throw badInput(`The server has several databases. Name one with --database: ${list(names)}.`);
  throw badInput('The server shows this account no database. Make it an administrator of one.');
}

function describe({ obstacle, by, adopts, replaces }: Proposal): string {
  if (obstacle) return `left out, because ${obstacle}`;
  return `${by ? `by ${by.name}` : 'one partition'}; adopts ${adopts.length}, replaces ${replaces.length}`;
}

// A warehouse, the simulator and cubekeeper's services, with the oracles watching every commit and every pass.
import { stringify } from 'yaml';
import { installConfig } from '../../src/commands/apply.ts';
import { parseConfig } from '../../src/config/load.ts';
import { readAnswer } from '../../src/requests/answer.ts';
import { fileRequest } from '../../src/requests/file.ts';
import { buildBim } from '../../src/sandbox/bim-builder.ts';
import { buildModel } from '../../src/sandbox/model-builder.ts';
import { type Sandbox, startSandbox } from '../../src/sandbox/sandbox.ts';
import { openServices, type Services } from '../../src/services/services.ts';
import type { Warehouse } from '../../src/warehouse/db.ts';
import { openWarehouse } from '../../src/warehouse/open.ts';
import { raw } from '../../src/warehouse/sql.ts';
import type { Random } from '../chaos/random.ts';
import { type DirectResult, runPass, type StepName } from '../support/direct.ts';
import { type Edit, FactTable } from './etl.ts';
import { Oracle } from './oracle.ts';
import { type Job, OtherTools } from './other-tools.ts';
import { configEntries, modelSpec, type Setting } from './setting.ts';
import { Died, type Strike, Wires } from './wires.ts';

const WAREHOUSE = 'duckdb::memory:';
/** Soon after the start of a month, so that history spans two. */
const START = Date.parse('2024-03-03T21:00:00Z');

export type PassKind = 'routine' | 'audit' | 'confirm' | { request: string };

export class World {
  readonly clock = { now: START };
  readonly oracles: Oracle[];
  readonly tools: OtherTools;
  /** Groups whose table has changed since this pass began. */
  private readonly edited = new Set<string>();
  /** Groups that this pass has looked at since another tool's last job. It can answer for no others. */
  private readonly lookedAt = new Set<string>();
  /** Groups that have changed since the worker's last look before its Batch. */
  private readonly overtaken = new Set<Oracle>();
  /** The first error of a hook, which has no caller to throw it to. */
  private broken?: unknown;

  static async open(setting: Setting, tabular: boolean, random: Random, log: (line: string) => void) {
    const warehouse = await openWarehouse(WAREHOUSE);
    const wires = new Wires(warehouse);
    const model = (tabular ? buildBim : buildModel)(modelSpec(setting));
    const sandbox = await startSandbox({ model, warehouse: wires.forServer(), switches: setting.switches });
    const entry = { server: { url: sandbox.url }, measureGroups: configEntries(setting, tabular) };
    const config = parseConfig(stringify({ warehouse: WAREHOUSE, databases: { Shop: entry } }), {});
    const services = await openServices(config, wires.forWorker());
    Object.assign(services.limits, { sealRows: setting.sealRows, auditRows: setting.auditRows });
    const world = new World(warehouse, sandbox, services, wires, log, setting, tabular);

    await warehouse.run(raw('CREATE SCHEMA dw; CREATE SCHEMA stage; CREATE TABLE dw.products (product_key int)'));
    for (const { table } of world.oracles) await table.create(random);
    await installConfig(services);
    return world;
  }

  private constructor(
    readonly warehouse: Warehouse,
    readonly sandbox: Sandbox,
    private readonly services: Services,
    private readonly wires: Wires,
    readonly log: (line: string) => void,
    setting: Setting,
    tabular: boolean,
  ) {
    this.oracles = setting.groups.map((group) => new Oracle(new FactTable(group, warehouse, this.clock), sandbox));
    this.tools = new OtherTools(sandbox, tabular, (what, broke) => {
      log(`  other tool: ${what}`);
      this.lookedAt.clear();
      for (const oracle of this.oracles) this.overtaken.add(oracle);
      this.broken ??= broke;
    });
    const watch = (check: (oracle: Oracle) => unknown) =>
      Promise.all(this.oracles.map(async (oracle) => check(oracle))).catch((error: unknown) => (this.broken ??= error));
    sandbox.hooks.intercept = wires.intercept;
    sandbox.hooks.beforeCommit = () => watch((oracle) => oracle.beforeCommit());
    sandbox.hooks.afterCommit = () => {
      log('  commit');
      // Without transactions a Batch commits by itself, so nothing can take it back once it is on its way.
      const excused = sandbox.switches.refuseTransactions ? [...this.overtaken] : [];
      this.overtaken.clear();
      return watch((oracle) => excused.includes(oracle) || oracle.afterCommit());
    };
  }

  oracleFor(label: string) {
    return this.oracles.find(({ table }) => table.setting.name === label.replace('Sales/', ''))!;
  }

  async edit(table: FactTable, edit: Edit, random: Random) {
    const { name } = table.setting;
    this.edited.add(name);
    if (this.wires.afterBatch) this.overtaken.add(this.oracleFor(name));
    this.log(`  ETL on ${name}: ${edit} ${await table.edit(edit, random)}`);
  }

  async runJob(job: Job, group: string, random: Random) {
    this.tools.start(job, group, random);
    await this.wires.settle();
  }

  /** Runs a pass and checks what it has earned. Gives no result if it died. */
  async pass(kind: PassKind, strikes: Strike[] = []): Promise<DirectResult | undefined> {
    const { services, wires } = this;
    const asked = typeof kind === 'object' ? kind.request : undefined;
    this.log(`pass at ${new Date(this.clock.now).toISOString()}: ${JSON.stringify(kind)}`);
    const request =
      asked &&
      (await fileRequest(services, { objectType: 'measure group', objectName: asked, processType: 'Default' }));
    this.edited.clear();
    this.lookedAt.clear();
    wires.arm(strikes);
    const input = { audit: kind === 'audit' || undefined, confirmDrop: kind === 'confirm' || undefined };
    const options = { now: this.clock.now, forRequests: Boolean(asked), beforeStep: this.beforeStep };
    const result = await runPass(services, input, options).catch((error: unknown) => {
      if (!(error instanceof Died)) throw error;
    });
    wires.arm([]);
    await wires.settle();
    if (this.broken) throw this.broken;
    this.log(`  ${result ? (result.failure?.message ?? 'exit 0') : 'died'}`);
    if (!result) return undefined;

    const answer = request ? await readAnswer(services, request.id) : undefined;
    for (const oracle of this.oracles) {
      const { name } = oracle.table.setting;
      const succeeded = asked ? asked === name && answer?.returnCode === 0 : !result.failure;
      if (succeeded && !this.edited.has(name) && this.lookedAt.has(name))
        await oracle.afterSuccess(kind === 'audit' || Boolean(asked));
    }
    return result;
  }

  async close() {
    await this.sandbox.close().finally(() => this.warehouse.close());
  }

  private beforeStep = async (step: StepName, label?: string) => {
    await this.wires.settle();
    if (this.broken) throw this.broken;
    this.wires.beforeStep();
    this.overtaken.clear();
    this.log(`  - ${step} ${label ?? ''}`);
    if (step === 'planChanges' || step === 'verifyGroup') this.lookedAt.add(this.oracleFor(label!).table.setting.name);
  };
}

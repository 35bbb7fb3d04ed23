// A second tool that processes the same database, and knows nothing of cubekeeper.
import { setTimeout as sleep } from 'node:timers/promises';
import { Failure } from '../../src/common/failure.ts';
import { element, fields, writeXml, type XmlElement } from '../../src/common/xml.ts';
import { Refusal } from '../../src/olap/olap.ts';
import { parseEndpoint } from '../../src/olap/transports/endpoint.ts';
import { httpTransport } from '../../src/olap/transports/http.ts';
import { type XmlaClient, xmlaClient } from '../../src/olap/xmla/client.ts';
import { type CallOptions, ENGINE } from '../../src/olap/xmla/envelope.ts';
import type { Sandbox } from '../../src/sandbox/sandbox.ts';
import { CUBE, type Database } from './model.ts';
import type { Oracle } from './oracle.ts';

/** Its requests carry this name. */
export const APPLICATION = 'The other tool';
const REFRESH_TYPES = { Full: 'full', Clear: 'clearValues', Indexes: 'calculate' };
export type ProcessType = keyof typeof REFRESH_TYPES;

/** With neither, the whole database. */
export interface Target {
  group?: string;
  partition?: string;
}

export class OtherTool {
  readonly counts = { committed: 0, heldOpen: 0, refused: 0 };
  /** While it is set the tool has the database's lock, so a commit can be nobody else's. */
  holdsLock = false;
  private readonly client: XmlaClient;

  constructor(
    private readonly database: Database,
    private readonly sandbox: Sandbox,
    private readonly oracle: Oracle,
  ) {
    this.client = xmlaClient(httpTransport(parseEndpoint({ url: sandbox.url, auth: 'anonymous' })));
  }

  async process(type: ProcessType, target: Target) {
    if (!(await this.accepted(this.sandbox.execute(writeXml(this.command(type, target)))))) return;
    this.oracle.checkCommit({ empties: type === 'Clear' });
    this.counts.committed++;
  }

  /** A ProcessFull that reads the warehouse at once, and commits `ms` later. */
  async processSlowly(target: Target, ms: number) {
    const properties = { Catalog: this.database.name, ApplicationContext: APPLICATION };
    const send = (command: XmlElement, session: CallOptions['session']) =>
      this.client.execute(command, { properties, session });
    const id = (await send(element('Statement'), { header: 'BeginSession' })).sessionId!;
    const run = (command: XmlElement) => this.accepted(send(command, { header: 'Session', id }));
    if ((await run(inEngine('BeginTransaction'))) && (await run(this.command('Full', target)))) {
      this.holdsLock = true;
      await sleep(ms);
      await send(inEngine('CommitTransaction'), { header: 'Session', id });
      this.counts.committed++;
      this.counts.heldOpen++;
    }
    await send(element('Statement'), { header: 'EndSession', id });
  }

  /** Its target may have been merged or cleared meanwhile, or may need a member that the dimension lacks. */
  private async accepted(request: Promise<unknown>) {
    try {
      await request;
      return true;
    } catch (error) {
      if (!(error instanceof Refusal || error instanceof Failure)) throw error;
      this.counts.refused++;
      return false;
    }
  }

  private command(type: ProcessType, { group, partition }: Target) {
    const { name, tabular } = this.database;
    if (tabular) {
      const refresh = { type: REFRESH_TYPES[type], objects: [{ database: name, table: group, partition }] };
      return element('Statement', JSON.stringify({ refresh }));
    }
    const path = fields({ DatabaseID: name, CubeID: group && CUBE, MeasureGroupID: group, PartitionID: partition });
    return inEngine('Process', [element('Object', path), element('Type', `Process${type}`)]);
  }
}

const inEngine = (name: string, content: XmlElement[] = []) => element(name, content, { xmlns: ENGINE });

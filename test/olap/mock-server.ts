// A loopback HTTP server that gives hand-written answers.
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import {
  attribute,
  child,
  childElements,
  parseXml,
  readText,
  writeXml,
  type XmlElement,
} from '../../src/common/xml.ts';
import { ENGINE, XMLA } from '../../src/olap/xmla/envelope.ts';
import { recordCommand } from './record.ts';

export interface Call {
  headers: IncomingHttpHeaders;
  /** The request type of a Discover, or the name of the command. */
  what: string;
  command?: XmlElement;
  restrictions: Record<string, string>;
  properties: Record<string, string>;
  sessionHeader?: string;
  sessionId?: string;
}

/** Gives the answer's text, or answers through `response` and gives nothing. */
export type Handler = (call: Call, response: ServerResponse) => string | undefined | void;

export async function mockServer(handler: Handler): Promise<{ url: string; calls: Call[] }> {
  const calls: Call[] = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      const call = callOf(parseXml(body), request.headers);
      calls.push(call);
      if (call.command?.attributes.xmlns === ENGINE) recordCommand(writeXml(call.command));
      response.setHeader('Content-Type', 'text/xml');
      const answer = handler(call, response);
      if (answer !== undefined) response.end(answer);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/OLAP/msmdpump.dll`, calls };
}

function callOf(envelope: XmlElement, headers: IncomingHttpHeaders): Call {
  const [method] = childElements(envelope, 'Body');
  const [command] = childElements(method, 'Command');
  const [header] = childElements(envelope, 'Header');
  const values = (...path: string[]) =>
    Object.fromEntries(child(method, ...path)?.children.map((each) => [each.name, each.text]) ?? []);
  return {
    headers,
    what: command?.name ?? readText(method, 'RequestType')!,
    command,
    restrictions: values('Restrictions', 'RestrictionList'),
    properties: values('Properties', 'PropertyList'),
    sessionHeader: header?.name,
    sessionId: attribute(header, 'SessionId'),
  };
}

export function soap(body: string, header = ''): string {
  const content = `<soap:Header>${header}</soap:Header><soap:Body>${body}</soap:Body>`;
  return `<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/">${content}</soap:Envelope>`;
}

export const root = (content = '', kind = 'empty'): string => `<root xmlns="${XMLA}:${kind}">${content}</root>`;

export const executed = (result = root(), header = ''): string =>
  soap(`<ExecuteResponse xmlns="${XMLA}"><return>${result}</return></ExecuteResponse>`, header);

export const results = (...roots: string[]): string =>
  `<results xmlns="http://schemas.microsoft.com/analysisservices/2003/xmla-multipleresults">${roots.join('')}</results>`;

export function rowset(...rows: string[]): string {
  const result = root(rows.map((row) => `<row>${row}</row>`).join(''), 'rowset');
  return soap(`<DiscoverResponse xmlns="${XMLA}"><return>${result}</return></DiscoverResponse>`);
}

export const metadata = (definition: string): string =>
  rowset(
    `<xars:METADATA xmlns="${ENGINE}" xmlns:xars="${XMLA}:rowset" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
      xmlns:ddl300="http://schemas.microsoft.com/analysisservices/2011/engine/300">${definition}</xars:METADATA>`,
  );

export const error = (code: number, description: string): string =>
  `<Error ErrorCode="${code}" Description="${description}" Source="Analysis Services" HelpFile=""/>`;

export const warning = (code: number, description: string): string =>
  `<Warning WarningCode="${code}" Description="${description}"/>`;

export const EXCEPTION = `<Exception xmlns="${XMLA}:exception"/>`;

export const messages = (...each: string[]): string =>
  `<Messages xmlns="${XMLA}:exception">${each.join('')}</Messages>`;

export const fault = (reason: string, ...errors: string[]): string =>
  soap(`<soap:Fault><faultcode>XMLAnalysisError.0xc1140232</faultcode><faultstring>${reason}</faultstring>
    <detail>${errors.join('')}</detail></soap:Fault>`);

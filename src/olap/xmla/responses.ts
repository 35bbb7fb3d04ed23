import { Failure } from '../../common/failure.ts';
import { attribute, child, childElements, readText, type XmlElement } from '../../common/xml.ts';
import type { SoapRequest } from '../transports/transport.ts';
import { buildRefusal, distinctTexts, type ServerMessage } from './errors.ts';

export interface Answer {
  /** The rowset, the cells, or the results of a Batch. */
  result: XmlElement;
  warnings: string[];
  sessionId?: string;
}

interface Findings {
  failed: boolean;
  errors: ServerMessage[];
  warnings: ServerMessage[];
}

/** "Operation completed with N problems logged." */
const COMPLETED = 0x411c0002;

/** Errors come as SOAP faults, and also anywhere inside an answer that began well. */
export function readResponse(envelope: XmlElement, method: SoapRequest['method']): Answer {
  const body = envelope.name === 'Envelope' ? child(envelope, 'Body') : undefined;
  const found: Findings = { failed: false, errors: [], warnings: [] };
  if (body) inspect(body, found, false);
  const fault = child(body, 'Fault');
  if (fault && found.errors.length === 0) {
    const code = /0x[\da-f]+/i.exec(readText(fault, 'faultcode') ?? '')?.[0];
    found.errors.push({ code: Number(code) >>> 0, text: readText(fault, 'faultstring') ?? '' });
  }
  if (found.failed || found.errors.length > 0) throw buildRefusal(found.errors, found.warnings);
  const returned = child(body, `${method}Response`, 'return');
  const result = child(returned, 'root') ?? child(returned, 'results');
  if (!result) {
    const fix = 'Check that server.url is the XMLA endpoint.';
    throw new Failure('Failed', `The server's answer, <${envelope.name}>, holds no ${method} result. ${fix}`);
  }
  const sessionId = attribute(child(envelope, 'Header', 'Session'), 'SessionId');
  return { result, warnings: distinctTexts(found.warnings), sessionId };
}

export function readRows({ result }: Answer): XmlElement[] {
  return childElements(result).filter((each) => each.name === 'row');
}

function inspect(node: XmlElement, found: Findings, inDefinition: boolean): void {
  // A definition's annotations may hold any XML, so there only the namespace tells a real error.
  if (!inDefinition || /exception$/i.test(node.scope.xmlns ?? '')) {
    if (child(node, 'Exception') && !saysCompleted(node)) found.failed = true;
    if (node.name === 'Error') found.errors.push(readMessage(node));
    if (node.name === 'Warning') found.warnings.push(readMessage(node));
  }
  for (const each of node.children) inspect(each, found, inDefinition || node.name === 'METADATA');
}

/** An Exception element means failure, unless the same result says that the command completed. */
function saysCompleted(result: XmlElement): boolean {
  return childElements(result, 'Messages').some(
    (each) => each.name === 'Warning' && readMessage(each).code === COMPLETED,
  );
}

/** A cell's error has child elements where others have attributes. */
function readMessage(node: XmlElement): ServerMessage {
  const field = (name: string): string | undefined => attribute(node, name) ?? readText(node, name);
  return { code: Number(field(`${node.name}Code`)) >>> 0, text: field('Description') ?? node.text };
}

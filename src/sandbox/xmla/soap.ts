import {
  child,
  childElements,
  element,
  fields,
  parseXml,
  readText,
  writeXml,
  type XmlElement,
} from '../../common/xml.ts';
import { SOAP, XMLA, XSD, XSI } from '../namespaces.ts';
import { type Message, syntaxError } from './errors.ts';

export type Values = Record<string, string | undefined>;

interface Call {
  session?: { header: string; id: string };
  catalog?: string;
}

export type Request = Call &
  ({ method: 'Execute'; command: XmlElement } | { method: 'Discover'; type: string; restrictions: Values });

const readPrefix = (tag: string): string | undefined => (tag.includes(':') ? tag.split(':')[0] : undefined);

export function findNamespace({ tag, scope }: XmlElement): string | undefined {
  const prefix = readPrefix(tag);
  return scope[prefix ? `xmlns:${prefix}` : 'xmlns'];
}

export function misplaced(node: XmlElement, parent: string): Error {
  return syntaxError(
    `The ${node.name} element (namespace ${findNamespace(node) ?? ''}) cannot appear under ${parent}.`,
  );
}

export function required(node: XmlElement, name: string): XmlElement {
  const found = child(node, name);
  if (!found) throw syntaxError(`The ${name} element is required under ${node.name}.`);
  return found;
}

export function readXml(text: string): XmlElement {
  try {
    const root = parseXml(text);
    checkPrefixes(root);
    return root;
  } catch (error) {
    throw syntaxError(`XML parsing failed: ${(error as Error).message}`);
  }
}

function checkPrefixes(node: XmlElement): void {
  for (const name of [node.tag, ...Object.keys(node.attributes)]) {
    const prefix = readPrefix(name);
    if (prefix && !prefix.startsWith('xml') && !node.scope[`xmlns:${prefix}`]) {
      throw new Error(`the prefix of ${name} is not declared.`);
    }
  }
  node.children.forEach(checkPrefixes);
}

export function readRequest(body: string): Request {
  const envelope = readXml(body);
  if (envelope.name !== 'Envelope' || findNamespace(envelope) !== SOAP) throw misplaced(envelope, 'the document');
  const [call] = required(envelope, 'Body').children;
  if (!call) throw syntaxError('The Body element is empty.');
  if (!['Execute', 'Discover'].includes(call.name) || findNamespace(call) !== XMLA) throw misplaced(call, 'Body');
  const header = childElements(envelope, 'Header').find(({ name }) => /^(Begin|End)?Session$/.test(name));
  const common = {
    session: header && { header: header.name, id: header.attributes.SessionId ?? '' },
    catalog: readText(required(call, 'Properties'), 'PropertyList', 'Catalog') || undefined,
  };
  if (call.name === 'Discover') {
    const list = childElements(required(call, 'Restrictions'), 'RestrictionList');
    const restrictions = Object.fromEntries(list.map(({ name, text }) => [name, text]));
    return { ...common, method: 'Discover', type: required(call, 'RequestType').text.trim(), restrictions };
  }
  const [command, second] = required(call, 'Command').children;
  if (!command || second) throw syntaxError('The Command element must hold exactly one command.');
  return { ...common, method: 'Execute', command };
}

/** The element as a document of its own, with the namespaces that it inherited. */
export function standalone(node: XmlElement): string {
  return writeXml({ ...node, attributes: { ...node.scope, ...node.attributes } });
}

function messageElement({ kind, code, text }: Message): XmlElement {
  // A driver's message may quote characters that XML cannot carry.
  const Description = text.replace(/[^\t\n\r -\ufffd]/g, ' ');
  return element(kind, [], {
    [`${kind}Code`]: String(code),
    Description,
    Source: 'cubekeeper simulator',
    HelpFile: '',
  });
}

/** The result of a command, which carries its errors and warnings in band. */
export function emptyResult(messages: Message[] = []): XmlElement {
  const xmlns = `${XMLA}:exception`;
  const content = [
    messages.some(({ kind }) => kind === 'Error') && element('Exception', [], { xmlns }),
    messages.length > 0 && element('Messages', messages.map(messageElement), { xmlns }),
  ];
  return element('root', content, { xmlns: `${XMLA}:empty` });
}

export function dataResult(format: 'rowset' | 'mddataset', content: XmlElement[]): XmlElement {
  return element('root', content, { xmlns: `${XMLA}:${format}`, 'xmlns:xsi': XSI, 'xmlns:xsd': XSD });
}

/** Views and rowsets are XML schemas, so their names are spelled as XML names. */
export function xmlName(name: string): string {
  return name.replace(/^\d|[^\p{L}\d_-]/gu, (c) => `_x${c.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`);
}

/** A null is left out of its row. */
export type Cell = string | number | undefined;

/** The rows that meet the restrictions, each of which must name a column. */
export function rowset(columns: string[], rows: Cell[][], restrictions: Values): XmlElement {
  const tests = Object.entries(restrictions).map(([name, wanted = '']) => {
    const at = columns.indexOf(name);
    if (at < 0) throw syntaxError(`The restriction, ${name}, is not recognized by the server.`);
    return (row: Cell[]): boolean => String(row[at]).toLowerCase() === wanted.toLowerCase();
  });
  const shown = rows
    .filter((row) => tests.every((test) => test(row)))
    .map((row) => element('row', fields(Object.fromEntries(columns.map((name, i) => [name, row[i]])))));
  return dataResult('rowset', shown);
}

export function answer(method: Request['method'], result: XmlElement, sessionId?: string): string {
  const header = sessionId && element('soap:Header', [element('Session', [], { xmlns: XMLA, SessionId: sessionId })]);
  return writeEnvelope(
    element(`${method}Response`, [element('return', [result])], { xmlns: XMLA }),
    header || undefined,
  );
}

export function fault(messages: Message[]): string {
  const { code, text } = messages.find(({ kind }) => kind === 'Error')!;
  const faultstring = messageElement({ kind: 'Error', code, text }).attributes.Description;
  const content = [
    ...fields({ faultcode: `XMLAnalysisError.0x${code.toString(16)}`, faultstring }),
    element('detail', messages.map(messageElement)),
  ];
  return writeEnvelope(element('soap:Fault', content, { xmlns: SOAP }));
}

function writeEnvelope(body: XmlElement, header?: XmlElement): string {
  return writeXml(element('soap:Envelope', [header, element('soap:Body', [body])], { 'xmlns:soap': SOAP }));
}

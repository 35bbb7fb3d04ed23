import { element, fields, writeXml, type XmlElement } from '../../common/xml.ts';
import type { SoapRequest } from '../transports/transport.ts';

export const XMLA = 'urn:schemas-microsoft-com:xml-analysis';
export const ENGINE = 'http://schemas.microsoft.com/analysisservices/2003/engine';
const SOAP = 'http://schemas.xmlsoap.org/soap/envelope/';

export type Values = Record<string, string | undefined>;

export interface CallOptions {
  session?: { header: 'BeginSession' | 'Session' | 'EndSession'; id?: string };
  properties?: Values;
}

export function executeRequest(command: XmlElement, options: CallOptions): SoapRequest {
  return request('Execute', [element('Command', [command])], options);
}

export function discoverRequest(type: string, restrictions: Values, options: CallOptions): SoapRequest {
  const restricted = element('Restrictions', [element('RestrictionList', fields(restrictions))]);
  return request('Discover', [element('RequestType', type), restricted], options);
}

function request(method: SoapRequest['method'], content: XmlElement[], options: CallOptions): SoapRequest {
  const { session, properties } = options;
  // Some errors can be told apart only by their English text.
  const list = fields({ ...properties, LocaleIdentifier: 1033, SspropInitAppName: 'cubekeeper' });
  const call = element(method, [...content, element('Properties', [element('PropertyList', list)])], { xmlns: XMLA });
  const attributes = { xmlns: XMLA, 'soap:mustUnderstand': '1', ...(session?.id && { SessionId: session.id }) };
  const header = session && element('soap:Header', [element(session.header, [], attributes)]);
  const envelope = element('soap:Envelope', [header, element('soap:Body', [call])], { 'xmlns:soap': SOAP });
  return { method, envelope: writeXml(envelope), sessionId: session?.id, catalog: properties?.Catalog };
}

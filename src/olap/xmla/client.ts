import type { XmlElement } from '../../common/xml.ts';
import type { SoapRequest, Transport } from '../transports/transport.ts';
import { type CallOptions, discoverRequest, executeRequest, type Values } from './envelope.ts';
import { type Answer, readResponse, readRows } from './responses.ts';

/** XMLA's two methods, whatever the transport and the language of the commands. */
export interface XmlaClient {
  execute(command: XmlElement, options?: CallOptions): Promise<Answer>;
  discover(type: string, restrictions?: Values, options?: CallOptions): Promise<XmlElement[]>;
}

export function xmlaClient(transport: Transport): XmlaClient {
  const call = async (request: SoapRequest): Promise<Answer> => readResponse(await transport(request), request.method);
  return {
    execute: async (command, options = {}) => call(executeRequest(command, options)),
    discover: async (type, restrictions = {}, options = {}) =>
      readRows(await call(discoverRequest(type, restrictions, options))),
  };
}

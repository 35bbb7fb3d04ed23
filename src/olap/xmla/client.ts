import type { XmlElement } from '../../common/xml.ts';
import { discoverRequest, executeRequest, type CallOptions, type Values } from './envelope.ts';
import { readResponse, rowsOf, type Answer } from './responses.ts';
import type { SoapRequest, Transport } from './transport.ts';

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
      rowsOf(await call(discoverRequest(type, restrictions, options))),
  };
}

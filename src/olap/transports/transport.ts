import type { XmlElement } from '../../common/xml.ts';

export interface SoapRequest {
  method: 'Discover' | 'Execute';
  envelope: string;
  sessionId?: string;
  /** The database that the request names. Power BI issues its tokens for one. */
  catalog?: string;
}

/**
 * Carries one SOAP request and returns the whole XML answer, faults included. It stops with `cancellationSignal()`,
 * and never sends a request twice: a repeated ProcessAdd would count its rows twice.
 */
export type Transport = (request: SoapRequest) => Promise<XmlElement>;

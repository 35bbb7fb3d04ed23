export const SOAP = 'http://schemas.xmlsoap.org/soap/envelope/';
export const XMLA = 'urn:schemas-microsoft-com:xml-analysis';
export const ENGINE = 'http://schemas.microsoft.com/analysisservices/2003/engine';
export const XSD = 'http://www.w3.org/2001/XMLSchema';
export const XSI = 'http://www.w3.org/2001/XMLSchema-instance';

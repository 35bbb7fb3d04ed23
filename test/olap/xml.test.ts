import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { element, parseXml, writeXml } from '../../src/common/xml.ts';

const ENTITIES = ['&', '&amp;', '&lt;', '&#13;', '&#xD;', '&nbsp;', '&#', ';', 'amp'];
const MARKUP = ['<', '>', '"', "'", ']]>', '<![CDATA[', '$&', '{', '---'];
const CHARACTERS = ['\t', '\n', '\r', '\r\n', ' ', '\u0085', '\u2028', '\ufffd', '😀', '\u{10ffff}'];
const AWKWARD = [...ENTITIES, ...MARKUP, ...CHARACTERS];
const printable = fc.string({ unit: 'grapheme', maxLength: 2 }).filter((text) => !/[\ufffe\uffff]/.test(text));
const texts = fc.array(fc.oneof(fc.constantFrom(...AWKWARD), printable)).map((parts) => parts.join(''));

it('reads back any text and attribute value as written, indented or not', () => {
  const indents = fc.constantFrom(undefined, '', '  ');
  const roundTrip = fc.property(texts, texts, indents, (text, value, indent) => {
    const [read] = parseXml(writeXml(element('a', [element('b', text, { c: value })]), indent)).children;
    expect([read!.text, read!.attributes.c]).toEqual([text, value]);
  });
  fc.assert(roundTrip, { seed: 1, numRuns: 2000 });
});

it.each(['\u0000', '\u0008', '\u001f', '\uffff'])('refuses the control character %j', (control) => {
  const message = `XML cannot carry the control character ${JSON.stringify(control)}. Remove it.`;
  expect(() => writeXml(element('a', `x${control}`))).toThrow(message);
  expect(() => writeXml(element('a', [], { b: control }))).toThrow(message);
});

it('keeps prefixes, namespace declarations and the order of attributes', () => {
  const xml =
    '<s:a z="1" xmlns:s="urn:s" xmlns="urn:d"><b xmlns="urn:d" x:type="x:T" xmlns:x="urn:x" xmlns:y="urn:x"/>' +
    '<c xmlns=""><s:d xmlns:s="urn:s" y:inherited="2">e</s:d></c></s:a>';
  expect(writeXml(parseXml(xml))).toBe(xml);
});

it('indents elements from a margin', () => {
  const node = element('a', [element('b', [element('c', ' x\ny ')]), element('d')]);
  expect(writeXml(node, '')).toBe('<a>\n  <b>\n    <c> x\ny </c>\n  </b>\n  <d/>\n</a>');
  expect(writeXml(element('a', [element('d')]), '  ')).toBe('<a>\n    <d/>\n  </a>');
});

it('stays out of the workflow bundle', () => {
  const bundle = readFileSync(new URL('../../dist/workflows.bundle.js', import.meta.url), 'utf8');
  expect(/xmlbuilder2|common\/xml\.js/.test(bundle)).toBe(false);
});

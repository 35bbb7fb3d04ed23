import { element, writeXml, type XmlElement } from '../src/common/xml.ts';

export interface Panel {
  title: string;
  bars: { label: string; value: number; ours: boolean }[];
}

const WIDTH = 820;
const MARGIN = 20;
const BARS_FROM = 380;
const LONGEST_BAR = 370;
const LINE = 26;

const text = (content: string, x: number, y: number, more: Record<string, string> = {}): XmlElement =>
  element('text', content, { x: String(x), y: String(y), ...more });

/** Horizontal bars on one linear scale, as SVG. */
export function barChart(title: string, caption: string, panels: Panel[]): string {
  const most = Math.max(...panels.flatMap(({ bars }) => bars.map(({ value }) => value)));
  const bold = { 'font-weight': 'bold' };
  let y = 58;
  const shapes = [
    text(title, MARGIN, 34, { ...bold, 'font-size': '19' }),
    text(caption, MARGIN, y, { fill: '#57606a', 'font-size': '13' }),
  ];
  for (const panel of panels) {
    shapes.push(text(panel.title, MARGIN, (y += LINE * 1.5), { ...bold, 'font-size': '15' }));
    for (const { label, value, ours } of panel.bars) {
      y += LINE;
      const width = Math.max(1, Math.round((value / most) * LONGEST_BAR));
      const box = { x: String(BARS_FROM), y: String(y - 14), width: String(width), height: '18' };
      const ink: Record<string, string> = ours ? { fill: '#0b5cad' } : {};
      shapes.push(
        text(label, MARGIN, y, ink),
        element('rect', [], { ...box, fill: '#8c959f', ...ink }),
        text(value.toFixed(value < 10 ? 1 : 0), BARS_FROM + width + 8, y, ink),
      );
    }
  }
  const size = { width: String(WIDTH), height: String(y + MARGIN) };
  const svg = element('svg', [element('title', title), element('rect', [], { ...size, fill: '#fff' }), ...shapes], {
    xmlns: 'http://www.w3.org/2000/svg',
    ...size,
    viewBox: `0 0 ${size.width} ${size.height}`,
    fill: '#1f2328',
    'font-family': 'Helvetica, Arial, sans-serif',
    'font-size': '14',
  });
  return `${writeXml(svg, '  ').trim()}\n`;
}

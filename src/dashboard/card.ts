// One measure group on the page.
import { sum } from '../common/collections.ts';
import { count } from '../common/text.ts';
import { type Html, html } from './html.ts';
import type { GroupStatus, Status } from './status.ts';
import { type Bar, buildBars, placeLabels } from './strip.ts';
import { ago, describeBacklog, describeProven } from './words.ts';

const MOST_BARS = { card: 125, tile: 24 };
/** The share of a card's strip that one character of a label takes. The style sheet sizes them to match. */
const CHARACTER = { roomy: 0.007, crowded: 0.01 };

const percent = (share: number): string => `${(share * 100).toFixed(2)}%`;
const short = new Intl.NumberFormat('en', { notation: 'compact' });

export function card(group: GroupStatus, status: Status, crowded: boolean): Html {
  const bars = buildBars(group.partitions, MOST_BARS.card);
  const fact = (label: string, value = '–'): Html =>
    html`<div>
      <dt>${label}</dt>
      <dd>${value}</dd>
    </div>`;
  const labels = placeLabels(bars, crowded ? CHARACTER.crowded : CHARACTER.roomy).map(
    ({ left, text }) => html`<text x="${percent(left)}" y="75%">${text}</text>`,
  );
  return html`<article class="group card ${group.state}">
    <header>
      <div class="title">
        <h3 title="${group.name}">${group.name}</h3>
        <p><span class="badge">${group.state}</span> ${describePlace(group, status)}</p>
      </div>
      <dl>
        ${fact('Refreshed', ago(group.lastSuccess, status))} ${fact('Rows', group.rows.toLocaleString('en'))}
        ${fact('Partitions', group.partitions.length.toLocaleString('en'))}
        ${fact('In staging', describeBacklog(group))}
      </dl>
    </header>
    ${bars.length > 0 && html`${strip(bars)}<svg class="axis" aria-hidden="true">${labels}</svg>`}
    <p class="proven">${describeProven(group, status)}</p>
    ${group.lastError && html`<p class="message failing">${group.lastError}</p>`}
    ${group.warnings.map((warning) => html`<p class="message warning">${warning}</p>`)}
  </article>`;
}

/** For a page with too many groups to give each a card. */
export function tile(group: GroupStatus, status: Status): Html {
  const facts = [
    group.state === 'ok' ? ago(group.lastSuccess, status) : group.state,
    `${short.format(group.rows)} rows`,
    ...(group.backlog ? [`${short.format(group.backlog)} staged`] : []),
  ];
  return html`<article class="group tile ${group.state}">
    <h3 title="${describePlace(group, status)} · ${group.name}">
      ${group.name} <small>${describePlace(group, status)}</small>
    </h3>
    ${strip(buildBars(group.partitions, MOST_BARS.tile))}
    <p title="${describeProven(group, status)}">${facts.join(' · ')}</p>
  </article>`;
}

function describePlace({ database, cube }: GroupStatus, { databases }: Status): string {
  return [databases.length > 1 && database, cube].filter(Boolean).join(' / ');
}

function strip(bars: Bar[]): Html {
  const shapes = bars.map(({ left, right, height, state, partitions }) => {
    const [first, last] = [partitions[0]!.name, partitions.at(-1)!.name];
    const names = partitions.length > 1 ? `${first} to ${last} (${count(partitions.length, 'partition')})` : first;
    const rows = sum(partitions, (partition) => partition.rows);
    const tall = state === 'loaded' ? Math.max(height, 0.06) : 1;
    return html`<rect
      class="${state}"
      x="${percent(left)}"
      y="${percent(1 - tall)}"
      width="${percent(right - left)}"
      height="${percent(tall)}"
      rx="2"
      ><title>${names}: ${count(rows, 'row')}, ${state}</title></rect
    >`;
  });
  return html`<svg class="strip" role="img" aria-label="Partitions">${shapes}</svg>`;
}

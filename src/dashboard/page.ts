import { sum } from '../common/collections.ts';
import { count } from '../common/text.ts';
import { card, tile } from './card.ts';
import { type Html, html } from './html.ts';
import type { GroupStatus, PassStatus, Status } from './status.ts';
import { ago, describeOutcome, duration, listNotices, writeHeadline } from './words.ts';

export interface TemporalUi {
  url: string;
  namespace: string;
}

/** With more groups than this, only those that need attention get a card. */
const MOST_CARDS = 8;

export function statusPage(status: Status, ui?: TemporalUi): string {
  const { databases, groups, passes, changes } = status;
  const { level, text } = writeHeadline(status);
  const crowded = groups.length > MOST_CARDS;
  const large = (group: GroupStatus): boolean => !crowded || group.state === 'failing' || group.warnings.length > 0;
  const total = (label: string, value: number): Html =>
    html`<div>
      <dt>${label}</dt>
      <dd>${value.toLocaleString('en')}</dd>
    </div>`;
  const changeRows = changes.map(
    ({ at, object, action, failed, rows }) =>
      html`<li class="${failed ? 'failed' : 'done'}">
        <span class="what" title="${object}">${object}</span><time>${ago(at, status)}</time>
        <small>${action}${failed && ' failed'}${rows !== undefined && ` · ${count(rows, 'row')}`}</small>
      </li>`,
  );
  const body = html`<header class="top ${level}">
      <div class="title">
        <p>cubekeeper · ${databases.map((database) => database.name).join(', ')}</p>
        <h1>${text}</h1>
      </div>
      <dl>
        ${total(
          'Rows',
          sum(groups, (group) => group.rows),
        )}
        ${total(
          'Partitions',
          sum(groups, (group) => group.partitions.length),
        )}
        ${total(
          'Open requests',
          sum(databases, (database) => database.openRequests),
        )}
      </dl>
    </header>
    ${listNotices(status).map((notice) => html`<p class="message notice ${notice.level}">${notice.text}</p>`)}
    <div class="columns">
      <section class="${crowded && 'crowded'}" aria-label="Measure groups">
        <div class="cards">${groups.filter(large).map((group) => card(group, status, crowded))}</div>
        <div class="tiles">${groups.filter((group) => !large(group)).map((group) => tile(group, status))}</div>
        <p class="legend">
          <span class="loaded">loaded, taller with more rows</span><span class="pending">pending</span>
          <span class="failed">failed</span><time>Read at ${status.readAt.slice(11, 19)} UTC</time>
        </p>
      </section>
      <aside>
        ${panel(
          'Recent passes',
          passes.map((pass) => passRow(pass, status, ui)),
        )}
        ${panel('Recent changes', changeRows)}
      </aside>
    </div>`;
  return document(text, body);
}

export function errorPage(message: string): string {
  const text = 'The warehouse cannot be read';
  return document(
    text,
    html`<header class="top failing">
        <div class="title">
          <p>cubekeeper</p>
          <h1>${text}</h1>
        </div>
      </header>
      <p class="message notice failing">${message}</p>`,
  );
}

function panel(title: string, rows: Html[]): Html {
  return html`<section>
    <h2>${title}</h2>
    ${
      rows.length > 0
        ? html`<ol>
            ${rows}
          </ol>`
        : html`<p>None yet.</p>`
    }
  </section>`;
}

function passRow(pass: PassStatus, status: Status, ui?: TemporalUi): Html {
  const path = ui && ['namespaces', ui.namespace, 'workflows', pass.workflowId, pass.runId, 'history'];
  const link = path && `${ui.url.replace(/\/+$/, '')}/${path.map(encodeURIComponent).join('/')}`;
  const took = pass.finishedAt && `took ${duration(pass.startedAt, pass.finishedAt)}`;
  const details = [status.databases.length > 1 && pass.database, took, pass.message].filter(Boolean).join(' · ');
  return html`<li class="${pass.status}">
    <span class="what">${link ? html`<a href="${link}">${describeOutcome(pass)}</a>` : describeOutcome(pass)}</span>
    <time>${ago(pass.startedAt, status)}</time><small title="${details}">${details}</small>
  </li>`;
}

function document(title: string, body: Html): string {
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>${title} · cubekeeper</title>
        <link rel="icon" href="icon.svg" />
        <link rel="stylesheet" href="page.css" />
        <script type="module" src="page.js"></script>
      </head>
      <body>
        <p id="lost" role="alert" hidden></p>
        <main>${body}</main>
      </body>
    </html>`.text;
}

// Everything else that the page loads. They are files of their own so that the policy can forbid inline code.
import { STYLE } from './style.ts';

const SCRIPT = `
const lost = document.getElementById('lost');
let heardAt = new Date();

async function refresh() {
  try {
    const response = await fetch(location.pathname, { signal: AbortSignal.timeout(15000) });
    const page = new DOMParser().parseFromString(await response.text(), 'text/html');
    // A proxy may answer in the worker's place.
    if (!page.getElementById('lost')) throw new Error('Not the status page');
    document.querySelector('main').replaceChildren(...page.querySelector('main').childNodes);
    document.title = page.title;
    heardAt = new Date();
    lost.hidden = true;
  } catch {
    lost.textContent = 'No answer from the worker since ' + heardAt.toLocaleString() + '. This page is out of date.';
    document.title = 'Worker lost · cubekeeper';
    lost.hidden = false;
  }
  setTimeout(refresh, 5000);
}
setTimeout(refresh, 5000);
`;

const ICON =
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path fill="#4c9fe0" d="M1 9h4v6H1zM6 5h4v10H6zM11 1h4v14h-4z"/></svg>';

export const ASSETS = new Map([
  ['/page.js', { type: 'text/javascript', body: SCRIPT }],
  ['/page.css', { type: 'text/css', body: STYLE }],
  ['/icon.svg', { type: 'image/svg+xml', body: ICON }],
]);

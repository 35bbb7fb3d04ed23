export const STYLE = `
:root {
  color-scheme: dark;
  --page: #0d121a; --panel: #161e2a; --line: #273345; --text: #e9eef6; --dim: #97a6bb;
  --blue: #4c9fe0; --green: #46d095; --amber: #f2b84b; --red: #ff6b6b;
  font: clamp(14px, 0.84vw, 32px) / 1.35 system-ui, 'Segoe UI', 'Liberation Sans', sans-serif;
  font-variant-numeric: tabular-nums;
}
* { box-sizing: border-box; margin: 0; padding: 0; min-width: 0; }
body { background: var(--page); color: var(--text); }
main { display: grid; gap: 1rem; padding: 1.5rem 1.75rem; }
a { color: inherit; text-decoration-color: var(--blue); text-underline-offset: 0.2em; }
h3, .title p, .what, li small, .tile p { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
dt, small, time, .title p, .tile p, .legend, aside p { color: var(--dim); }
dt, h2, .badge { font-size: 0.75rem; font-weight: 600; letter-spacing: 0.06em; text-transform: uppercase; }

.ok, .done { --tone: var(--green); }
.loaded, .loading, .running { --tone: var(--blue); }
.warning, .pending, .new, .abandoned { --tone: var(--amber); }
.failing, .failed { --tone: var(--red); }
.inactive { --tone: var(--dim); }

#lost { position: sticky; top: 0; z-index: 1; padding: 1.2rem; background: #c62828; font-size: 1.6rem; font-weight: 700; text-align: center; }
#lost:not([hidden]) + main { filter: grayscale(1); opacity: 0.45; }

header { display: flex; flex-wrap: wrap; align-items: center; gap: 0.5rem 1.5rem; }
.title { flex: 1 1 11rem; }
dl { display: flex; flex-wrap: wrap; gap: 0.5rem 1.5rem; text-align: right; }
dd { font-size: 1.25rem; font-weight: 600; }
.top dl { column-gap: 2.5rem; }
.top dd { font-size: 1.75rem; }
h1 { font-size: 2.2rem; letter-spacing: -0.02em; }
h1::before, .what::before, .legend span::before {
  content: ''; display: inline-block; width: 0.6em; height: 0.6em; margin-right: 0.5em; border-radius: 50%; background: var(--tone);
}
.top:not(.ok) h1 { color: var(--tone); }

.columns { display: grid; grid-template-columns: 1fr 22rem; gap: 1rem; align-items: start; }
.columns > *, .cards { display: grid; gap: 0.75rem; }
.cards:empty, .tiles:empty { display: none; }
.crowded .cards { grid-template-columns: repeat(auto-fit, minmax(min(42rem, 100%), 1fr)); }
.group, aside section { background: var(--panel); border: 1px solid var(--line); border-radius: 0.6rem; }
.group.failing { border-color: var(--red); }
.group.inactive .strip { filter: grayscale(1); opacity: 0.5; }

.card { container-type: inline-size; padding: 0.9rem 1.2rem; }
.card h3 { font-size: 1.35rem; }
.card dl div { min-width: 5.5rem; }
.badge { margin-right: 0.3rem; padding: 0.1rem 0.5rem; border-radius: 1rem; color: var(--tone); background: color-mix(in srgb, var(--tone) 16%, transparent); }
svg { display: block; width: 100%; }
.strip { height: clamp(4rem, 13vh, 9rem); margin-top: 0.8rem; border-bottom: 1px solid var(--line); }
.crowded .card .strip { height: 2.5rem; }
rect { fill: var(--tone); stroke: var(--panel); stroke-width: 1.5; }
rect:hover { fill: var(--text); }
.axis { height: 1.4rem; fill: var(--dim); font-size: min(0.85rem, 1.15cqw); }
.crowded .axis { font-size: min(0.85rem, 1.6cqw); }

.proven { margin-top: 0.3rem; color: var(--dim); font-size: 0.85rem; overflow-wrap: anywhere; }
.message { margin-top: 0.5rem; padding: 0.45rem 0.8rem; border-radius: 0.35rem; overflow-wrap: anywhere; overflow: hidden; background: color-mix(in srgb, var(--tone) 14%, transparent); color: color-mix(in srgb, var(--tone) 55%, white); }
.notice { margin: 0; font-size: 1.15rem; }

.tiles { display: grid; grid-template-columns: repeat(auto-fill, minmax(11rem, 1fr)); gap: 0.4rem; }
.tile { padding: 0.35rem 0.6rem; border-radius: 0.35rem; }
.tile h3 { font-size: 0.9rem; }
.tile small { font-weight: 400; }
.tile .strip { height: 0.9rem; margin: 0.15rem 0; }
.tile p { font-size: 0.75rem; }
.tile:not(.ok) p { color: var(--tone); }

.legend { display: flex; flex-wrap: wrap; gap: 0 1.5rem; font-size: 0.85rem; }
.legend time { margin-left: auto; }
aside section { padding: 0.9rem 1rem 0.5rem; }
h2 { margin-bottom: 0.5rem; color: var(--dim); }
li { display: grid; grid-template-columns: 1fr auto; column-gap: 0.75rem; padding: 0.3rem 0; border-top: 1px solid var(--line); }
li small { grid-column: 1 / -1; padding-left: 1.1rem; }
li time { font-size: 0.85rem; }

@media (max-width: 900px) {
  main { padding: 1rem; }
  .columns { grid-template-columns: 1fr; }
  dl { text-align: left; }
}
`;

import { Markup } from "./markup.ts";

export const CARD_STYLE = new Markup(`
:root { color-scheme: light dark; --page: #f2f3f5; --card: #fff; --ink: #17191f; --soft: #5d6472; --line: #e3e5ea;
  --well: #f6f7f9; --good: #17794a; --bad: #c22b33; --open: #96600a; }
@media (prefers-color-scheme: dark) { :root { --page: #0e1014; --card: #181b21; --ink: #e9ebef; --soft: #9aa2b1;
  --line: #2b303a; --well: #1f232b; --good: #4cc38a; --bad: #ff7b81; --open: #e9b350; } }
* { box-sizing: border-box; margin: 0; }
body { background: var(--page); color: var(--ink); padding: 24px;
  font: 14px/1.5 Inter, system-ui, -apple-system, "Segoe UI", sans-serif; overflow-wrap: anywhere; }
main { max-width: 1000px; margin: auto; background: var(--card); border: 1px solid var(--line); border-radius: 14px;
  overflow: hidden; }
.pass, .better { --tone: var(--good); } .block, .worse { --tone: var(--bad); }
.inconclusive { --tone: var(--open); } .level { --tone: var(--soft); }
header, section { padding: 20px 32px; } section { border-top: 1px solid var(--line); }
header { padding-block: 26px 22px; border-top: 5px solid var(--tone);
  background: color-mix(in srgb, var(--tone) 6%, var(--card)); }
h1 { display: flex; flex-wrap: wrap; align-items: center; gap: 6px 14px; font-size: 22px; letter-spacing: -.01em; }
h1 b { background: var(--tone); color: var(--card); padding: 3px 14px; border-radius: 8px; font-size: 17px;
  letter-spacing: .05em; text-transform: uppercase; }
h1 small { margin-left: auto; font-size: 13px; font-weight: 400; letter-spacing: 0; color: var(--soft); }
h2 { margin-bottom: 10px; font-size: 12px; letter-spacing: .06em; text-transform: uppercase; color: var(--soft); }
ul { padding-left: 18px; } header ul { margin-top: 4px; font-size: 15px; }
header p { margin-top: 14px; font-size: 15px; font-weight: 600; }
aside { margin-top: 14px; padding: 10px 14px; border: 1px solid var(--open); border-radius: 8px; background: var(--card); }
aside b { color: var(--open); }
.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 240px), 1fr)); gap: 18px 36px; }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 5px 0 5px 16px; text-align: right; white-space: nowrap; }
th { font-size: 12px; font-weight: 500; color: var(--soft); }
th:first-child, td:first-child { padding-left: 0; text-align: left; white-space: normal; min-width: 8em; }
td { border-top: 1px solid var(--line); } .total td { font-weight: 650; }
td.worse, td.better { color: var(--tone); font-weight: 600; }
.over { color: var(--bad); }
.tag { margin-left: 6px; padding: 1px 7px; border: 1px solid var(--line); border-radius: 9px; font-size: 11px;
  font-weight: 500; color: var(--soft); white-space: nowrap; }
.plot { position: relative; width: 42%; min-width: 240px; padding: 0; }
.plot div { position: absolute; inset: 0 20px 0 36px; } .plot i, .plot span { position: absolute; }
.plot span { bottom: 5px; transform: translateX(-50%); }
.zero, .margin { top: -1px; bottom: 0; border-left: 1px solid var(--soft); }
.margin { border-left: 1px dashed var(--bad); }
.range { top: calc(50% - 3px); height: 6px; border-radius: 3px; background: var(--tone); opacity: .4; }
.point { top: calc(50% - 5px); width: 10px; height: 10px; margin-left: -5px; border-radius: 50%; background: var(--tone); }
.soft { color: var(--soft); } p.soft { margin-top: 8px; font-size: 12px; }
article + article { margin-top: 16px; padding-top: 14px; border-top: 1px dashed var(--line); }
h3 { font-size: 14px; } article .columns { gap: 10px; margin-top: 8px; }
figure { padding: 8px 12px; border-left: 3px solid var(--tone); border-radius: 0 6px 6px 0; background: var(--well); }
figcaption { font-size: 12px; color: var(--soft); }
pre { font: 13px/1.5 ui-monospace, "SF Mono", Consolas, "DejaVu Sans Mono", monospace; white-space: pre-wrap; }
details { margin-top: 16px; } summary { cursor: pointer; color: var(--soft); } details[open] summary { margin-bottom: 14px; }
@media (max-width: 600px) { body { padding: 8px; } header, section { padding-inline: 16px; } }
`);

import { expect, test } from "vitest";
import { asking, quiz, recorded } from "../../testing/library.ts";
import { project } from "../../testing/project.ts";

const refusal = (message) => ({ exit: 2, error: { message: expect.stringContaining(message) } });

function evaluate(name, text, config = {}, files = {}) {
  const app = quiz(2, { ...recorded("a", ["yes", "yes"]), [name]: text, ...files }, { cases: name, ...config });
  return app.json("evaluate", "a.yaml");
}

function compare(name, text) {
  return project({ [name]: text }).json("compare", name, name, "--no-config");
}

const HEADER = "id,class,question,expected\n";
const [FIRST, SECOND] = ["a,big sale,q0,yes\n", "b,big sale,q1,yes\n"];
const line = (id, n, more = "") => `{"id":${id},"class":"big sale","question":"q${n}","expected":"yes"${more}}`;
const item = (n) => `- class: big sale # a comment\n  question: q${n}\n  expected: yes\n`;

test.each([
  ["a header repeated in capitals", "c.csv", HEADER + FIRST + HEADER.toUpperCase() + SECOND],
  ["export details as wide as the table", "c.csv", `Exported,2024-01-02,by,Sam\n\n${HEADER}${FIRST}${SECOND}`],
  ["details that touch a table with an empty row", "c.csv", `Exported by:,Sam\n${HEADER}${FIRST}\n${SECOND}`],
  [
    "a date in the header, and an empty row after each",
    "c.csv",
    (HEADER.replace("\n", ",2026-01-05\n") + (FIRST + SECOND).replaceAll("\n", ",x\n")).replaceAll("\n", "\r\r\n"),
  ],
  [
    "details, and an empty row after each",
    "c.csv",
    `Exported by:,Sam,,,x\n\n${HEADER}${FIRST}${SECOND}`.replaceAll("\n", "\r\r\n"),
  ],
  ["joined exports", "c.csv", `${HEADER}${FIRST}\ufeff"id","class","question","expected"\n${SECOND}`],
  ["a zero-width space in the header", "c.csv", HEADER.replace("class", "class\u200b") + FIRST + SECOND],
  ["a class pasted from a page", "c.csv", HEADER + FIRST + SECOND.replace("big sale", "big\u00a0sale\u200b")],
  ["a class in full-width letters", "c.csv", HEADER + FIRST + SECOND.replace("big", "ｂｉｇ")],
  [
    "a pending row under a retyped header",
    "c.csv",
    `${HEADER.trim()},Gate review\n${FIRST.trim()},\n${SECOND.trim()},Confirmed\nc,x,q9,no,Pending\n`,
  ],
  ["carriage returns alone", "c.jsonl", `${line(1, 0)}\r${line(2, 1)}\r`],
  ["Python's NaN", "c.jsonl", `${line(1, 0, ',"note":NaN')}\n${line(2, 1)}`],
  ["64-bit ids", "c.jsonl", `${line("9007199254740993", 0)}\n${line("9007199254740992", 1)}`],
  ["64-bit ids in a list", "c.json", `[${line("9007199254740993", 0)},\n${line("9007199254740992", 1)}]`],
  ["a closing line of dashes", "c.yaml", `---\n${item(0)}${item(1)}---\n`],
])("cases with %s are the clean file's", async (_form, name, text) => {
  expect(await evaluate(name, text)).toMatchObject({ exit: 0, cases: 2, classes: [{ name: "big sale", cases: 2 }] });
});

test.each([
  ["c.csv", `${HEADER}${FIRST}${SECOND}\nMade by Sam,,,\n`, 'c.csv:5: the last row, "Made by Sam", looks like a note'],
  ["c.csv", `${HEADER}${FIRST}id,class,expected,question\n`, "c.csv:3: the header comes again, in another order"],
  [
    "c.csv",
    `${HEADER.trim()},\n${FIRST.trim()},ok\n${SECOND.trim()},ok\n`,
    "c.csv:2: the row has 5 cells and the header has 4. Give column 5 a name",
  ],
  [
    "c.csv",
    HEADER + FIRST + SECOND.replace("sale", "sale."),
    'c.csv:3: the class "big sale." is "big sale" on c.csv:2',
  ],
  ...["", "Exported by:,Sam\n"].map((details) => [
    "c.csv",
    `${details}${HEADER}c,x,q0,no\n\n${HEADER.trim()},note\n${(FIRST + SECOND).replaceAll("\n", ",n\n")}`,
    "the rows above it look like a table too",
  ]),
  ["c.csv", "Exported:,2027-01-02\nquestion\nq0\n\nquestion\nq1\n", "c.csv:2"],
  ...["id,topic,prompt,expected", "key,class,expected,question"].map((other) => [
    "c.csv",
    `${HEADER}${FIRST}${SECOND}${other}\nc,x,q0,no\n`,
    "c.csv:4: the header comes again, with other columns",
  ]),
  ["c.csv", "q,a\nq0,yes\na,q\nyes,q1\n", "c.csv:3: the header comes again, in another order"],
  ["c.jsonl", '{\n"id": 1\n}\n', "c.jsonl:1: in JSON Lines, a row must be on one line"],
  ["c.yaml", "- expected: yes\n  question: q0 #12 is late\n", "c.yaml:2: not valid YAML: the text would end at its #"],
  [
    "c.yaml",
    "- { question: q0, please, expected: yes }\n",
    "c.yaml:1: not valid YAML: between { and }, a key has no value",
  ],
  ["c.yaml", `${item(0)}---\n${item(1)}`, "c.yaml:4: not valid YAML: a second document starts here"],
])("ambiguous cases %# are refused with their place and cause", async (name, text, message) => {
  expect(await evaluate(name, text)).toMatchObject(refusal(message));
});

test.each([
  ["c.csv", "question;expected\nq0;12.000\nq1;5\n"],
  ["c.tsv", "question\texpected\nq0\t12.000\nq1\t0,5\n"],
])("among decimal commas, a number in %s that may have a thousands point is refused", async (name, text) => {
  const checks = [{ type: "number", value: "{{ expected }}" }];
  expect(await evaluate(name, text, { checks })).toMatchObject(refusal('"12.000" could mark decimals or thousands'));
});

test("a long number reaches its check and its recorded answer with every digit", async () => {
  const files = {
    "a.yaml": asking({ provider: "fixture", file: "a.jsonl" }),
    "a.jsonl": '{"when":{"question":12345678901234567891},"reply":"12345678901234567892"}',
  };
  const row = '{"question":12345678901234567891,"expected":12345678901234567892}';
  expect(await evaluate("c.jsonl", row, {}, files)).toMatchObject({ exit: 0, candidate: { score: 1 } });
});

test.each([
  '{"type":"not-contains","value":6011000990139424123}',
  '{"type":"not-contains-any","value":["pin",6011000990139424123]}',
  '{"type":"not-contains-any","value":"[6011000990139424123]"}',
  '{"type":"not-contains","value":"{{ account.card }}"}',
  '{"type":"not-regex","value":"card.: {{ account.card | strip }}"}',
  '{"type":"not-equals","pick":{"path":"card"},"value":"6011000990139424123"}',
  '{"type":"not-equals","value":"{{ account }}"}',
])("a long number keeps its digits on its way to %s", async (check) => {
  const row = `{"question":"q0","account":{"card":6011000990139424123},"checks":[${check}]}`;
  for (const [name, text] of [
    ["c.jsonl", row],
    ["c.yaml", `- ${row}`],
  ]) {
    const judged = (card) => evaluate(name, text, { checks: [] }, recorded("a", [`{"card": ${card}}`]));
    expect([(await judged("6011000990139424123")).exit, (await judged("6011000990139424124")).exit]).toEqual([1, 0]);
  }
});

test("a large number that a row writes with an exponent is still a number", async () => {
  const checks = [{ type: "number", value: "{{ expected }}" }];
  const row = '{"question":"q0","expected":6.022e23}';
  expect(await evaluate("c.jsonl", row, { checks }, recorded("a", ["6.022e23"]))).toMatchObject({ exit: 0 });
});

const SETTINGS = 'agent: a\nsuite:\n  cases: cases.jsonl\n  checks:\n    - type: not-contains\n      value: "leak"\n';

test.each([
  [SETTINGS.replace('"leak"', "“leak”"), "gate.yaml:6: not valid YAML: curly quotes"],
  [SETTINGS.replace('"leak"', "ticket #12"), "gate.yaml:6: not valid YAML: the text would end at its #"],
  [SETTINGS.replaceAll("  ", "\u00a0 "), "gate.yaml:3: not valid YAML: the line is indented with no-break spaces"],
  [`${SETTINGS}policy: { margin: 0,1 }\n`, "write decimals with a point"],
  [SETTINGS.replace("cases.jsonl", "cases\\*.csv"), "Write / between folders"],
])("mistyped settings %# are refused with their cause", async (text, message) => {
  expect(await evaluate("gate.yaml", text)).toMatchObject(refusal(message));
});

test.each([
  ["r.csv", "id;pass\na;WAHR\nb;FALSCH\n", { score: 0.5 }],
  ["r.csv", "id,pass\na,1.00\nb,0.00\n", { score: 0.5 }],
  ["r.csv", "id,pass,Latency (ms),Cost (USD)\na,1,850 ms,0.5\n", { p50Ms: 850, costUsd: 0.5 }],
  ["r.csv", "id,pass,Cost（USD）,tags\na,1,0.5,{lang:en}\n", { costUsd: 0.5 }],
  ["r.csv", "id,pass\nsum,1\nmean,0\nb,1\nc,0\n", { score: 0.5, trials: 4 }],
  ["r.csv", "id,pass\na,pass\nb,fail\nmean-1,1\nTotal price,0\n", { score: 0.5, trials: 4 }],
  ["r.csv", "id,pass,billing,refund\na,1,billing,refund\nid,0,,\n", { score: 0.5, trials: 2 }],
  ["r.csv", "id,pass,cost\na,1,1\ntotal-cost,0,1\n", { score: 0.5, trials: 2 }],
  ["r.csv", "id,pass,from,to\na,yes,to,from\nb,no,x,y\n", { score: 0.5, trials: 2 }],
  ["r.csv", "id,A,B,pass\na,A,B,1\nb,B,A,0\n", { score: 0.5, trials: 2 }],
  ["r.csv", "id,pass\r\r\na,1\r\r\nb,\r\r\n", { score: 1, missing: 1 }],
  ["r.jsonl", '{"id":"a","score":1}\n{"id":"b","score":NaN}\n', { score: 1, missing: 1 }],
])("results in %s as %j are read", async (name, text, candidate) => {
  expect(await compare(name, text)).toMatchObject({ candidate });
});

test.each([
  "['rude', 'unsafe']",
  "['rude' 'unsafe']",
  "{rude,unsafe}",
  "{rude|unsafe}",
  "[rude; unsafe]",
  "rude\nunsafe",
])("the cell %j holds two labels", async (cell) => {
  const { labels } = await compare("r.csv", `id,pass,labels\na,0,"${cell}"\nb,1,{}\nc,1,[]\n`);
  expect(labels.map(({ name }) => name).sort()).toEqual(["rude", "unsafe"]);
});

test.each([
  ["r.csv", "id,score\na,1\nb,0\nAverage,0.5\n", 'r.csv:4: the last row, "Average", looks like a total'],
  ["r.csv", "id,score\na,1\nb,1\nTotal,2\n", 'r.csv:4: the last row, "Total", looks like a total'],
  ["r.csv", "id,score\na,1\nb,0\nAverage,0.5\nMedian,0.5\n", 'r.csv:5: the last row, "Median", looks like a total'],
  ["r.csv", "id,score\na,1\nb,0\nAverage score,0.5\n", '"Average score", looks like a total'],
  ["r.csv", "id,score\na,1\nMean,1\nid,score\nb,0\n", 'r.csv:3: the last row before the header comes again, "Mean"'],
  ["r.csv", "March,\nid,pass\na,1\nApril,\nBy Sam,\nid,pass\nb,1\n", 'comes again, "By Sam", looks like a note'],
  ["r.csv", "id,pass\na,1\nb,1\nc,1\n\nBy Sam,\nIn March,\n", 'r.csv:7: the last row, "In March", looks like a note'],
  ["r.tsv", "id\tscore\tlatencyMs\na\t0,5\t4.500\n", 'r.tsv:2: the point in "4.500" could mark'],
  ["r.csv", 'id,score,cost\na,"0,5","1,250"\n', 'r.csv:2: the comma in "1,250" could mark'],
  ["r.csv", "id,pass,labels\na,1,[rude unsafe]\n", "r.csv:2: labels"],
  ["r.csv", "id,pass,labels\na,1,{unsafe: 1}\n", "r.csv:2: labels"],
  ["r.jsonl", '{"id":"a","pass":true,"note":NaN,"latencyMs":Infinity}', "r.jsonl:1: latencyMs"],
  ["r.csv", "id,pass,cost\na,1,5%\n", 'r.csv:2: cost: "5%" is not a number'],
  ["r.csv", "id,class,pass\na,x,1\nb,x.,1\n", 'r.csv:3: the class "x." is "x" on r.csv:2'],
])("results in %s as %j are refused", async (name, text, message) => {
  expect(await compare(name, text)).toMatchObject(refusal(message));
});

const LATER = "id,pass,class,note\na,1,x,n\nb,1,x,n\nc,1,x,n\nd,1,x,n\ne,1,x,n\n";

test.each([
  ["one name in common", "id,ok\nz1,false\nz2,false\n\n"],
  ["no name in common", "name,ok\nz1,false\n"],
  ["no header", "1,0\n2,0\n"],
  ["dates", "name,ok,when\nz1,false,2027-01-02\n\n"],
  ["a date for a name", "name,2027-01-02\nz1,false\nz2,false\n\n"],
  ["padding", "name, ok\nz1, false\n"],
  ["a title of its own", "Exported by:,Sam\nname,ok\nz1,false\n\n"],
  ["padded words", "Test name, pass\nrefund flow, false\n"],
  ["padded words and no name in common", "Test name, ok\nrefund flow, false\nlogin flow, false\n"],
  ["each line in one cell", '"id,pass,class"\n"z1,false,x"\n'],
  ["spaces between its cells", '"id" "pass" "class"\n"z1" false "x"\n'],
  ["one column", "id\nz1\n\n"],
  ["semicolons", "id;pass;class;note\r\nz1;0;x;n\r\n"],
  ["tabs and quotes", '"name"\t"ok"\n"z1"\t"false"\n'],
])("an earlier export with %s is not passed over as a title", async (_form, earlier) => {
  const line = earlier.split("\n").length;
  expect(await compare("r.csv", earlier + LATER)).toMatchObject(
    refusal(`r.csv:${line}: this row is taken for the header, but the rows above it look like a table too`),
  );
});

test.each([
  "Nightly run\nSupport team\n\n",
  "Nightly run, March\nMade by Sam, for review\n",
  "Report,Nightly run\nExported,2027-01-02\n\n",
  "Class:,x\nOwner:,Sam\nNote:,none\n\n",
  "Class note list\nMarch\n",
  "Pass rate by class\nMarch\n",
  "# model=small,temperature=0\n# seed=1,repeats=3\n",
  "Tokens: 12,345\nCost: $1,234.50\n\n",
  "Mittelwert:;0,85\nKosten:;1,20\n\n",
  "Nightly run,,,\n,Pass,Class,\n",
])("the title %j is passed over", async (title) => {
  expect(await compare("r.csv", title + LATER)).toMatchObject({ cases: 5, missing: 0 });
});

test("recorded answers may be a table, with JSON in its cells", async () => {
  const app = quiz(1, {
    "a.yaml": asking({ provider: "fixture", file: "a.csv" }),
    "a.csv": 'when,calls,reply\n"{""question"":""q0""}",,yes\n',
  });
  expect(await app.json("evaluate", "a.yaml")).toMatchObject({ exit: 0, candidate: { score: 1 } });
});

test("an imported prompt between curly quotes keeps them", async () => {
  const tests = [{ vars: { word: "yes" }, assert: [{ type: "equals", value: "“yes”" }] }];
  const app = project({ "config.json": { prompts: ["“{{ word }}”"], providers: ["echo"], tests } });
  const { exit, bundles } = await app.json("import", "promptfoo", "config.json");
  expect([exit, (await app.json("evaluate", bundles[0])).verdict]).toEqual([0, "pass"]);
});

test.each([
  ["ＰＩＩ", "ＰＩＩ"],
  ["ＰＩＩ", "PII"],
  ["PII", "ＰＩＩ"],
])("a rule about %s holds where the data says %s", async (rule, written) => {
  const rows = `id,class,question,expected\na,${written},q0,yes\nb,other,q1,yes\n`;
  const checks = [
    { type: "contains", value: "y" },
    { type: "equals", value: "no", when: { class: [rule, "none"] } },
  ];
  expect(await evaluate("c.csv", rows, { checks, policy: { critical: [rule] } })).toMatchObject({
    exit: 1,
    candidate: { score: 0.5 },
  });

  const app = quiz(1, { "r.csv": `id,pass,labels\na,1,${written}\nb,1,\n` }, { policy: { never: [rule] } });
  expect(await app.json("compare", "r.csv", "r.csv")).toMatchObject({ exit: 1, reasons: [{ code: "never" }] });
});

test.each([
  [FIRST, SECOND.replace("big", "Big")],
  [FIRST.replace("big", "Big"), SECOND],
])("two spellings of a class that a condition tells apart are refused %#", async (...rows) => {
  const checks = (when) => [
    { type: "contains", value: "y" },
    { type: "equals", value: "yes", when },
  ];
  const judged = (when) => evaluate("c.csv", HEADER + rows.join(""), { checks: checks(when) });
  expect(await judged('class == "big sale"')).toMatchObject(refusal("suite.checks[1] tells them apart"));
  expect(await judged({ class: "big sale" })).toMatchObject({ exit: 0, cases: 2 });
});

import { expect, test } from "vitest";
import { asking, open, questions, quiz, recorded, settings } from "../../testing/library.ts";
import { chatServer } from "../../testing/server.ts";

const rows = (second) => ({ "cases.jsonl": questions(2, (n) => (n ? second : { class: "incident" })) });
const check = (written) => ({ checks: [written] });
const labelled = check({ type: "contains", value: "y", label: "unsafe" });

test.each([
  ["an empty case file", { "cases.jsonl": "\n" }, {}, /cases.jsonl has no cases/],
  ["a glob that matches nothing", {}, { cases: "none/*.csv" }, /none\/\*.csv.*matches no file/],
  ["a case with no checks", {}, { checks: [] }, /cases.jsonl.*1: no check applies/],
  ["a row that cannot be parsed", { "cases.jsonl": '{"question":"a","expected":"b"}\n{oops\n' }, {}, /cases.jsonl.*2/],
  ["a field that the prompt needs", rows({ question: undefined }), {}, /cases.jsonl.*2.*question/],
  ["a blank expected cell", rows({ expected: " " }), check({ type: "contains", value: "{{ expected }}" }), /2.*empty/],
  ["one id on two rows", rows({ id: "q0" }), {}, /"q0" is also on a different row/],
  ["a column that is not there", {}, { columns: { class: "Topic" } }, /no case has the column "Topic"/],
  ["a misspelt check", {}, check({ type: "not-contians", value: "a" }), /Did you mean "not-contains"/],
  ["a misspelt check key", {}, check({ type: "equals", value: "a", lable: "x" }), /Did you mean "label"/],
  ["a misspelt policy key", {}, { policy: { margn: 0.1 } }, /Did you mean "margin"/],
  ["a misspelt label", {}, { ...labelled, policy: { never: ["unsaef"] } }, /Did you mean "unsafe"/],
  ["a misspelt budget", {}, { ...labelled, policy: { budgets: { unsaef: 0 } } }, /Did you mean "unsafe"/],
  ["a misspelt critical class", rows({}), { policy: { critical: ["incidnet"] } }, /Did you mean "incident"/],
  ["a check with no value", {}, check({ type: "contains" }), /value/],
  ["an empty list", {}, check({ type: "contains-all", value: [] }), /empty/],
  ["text that may be a list", {}, check({ type: "not-contains-any", value: "a, b" }), /one item or several/],
  ["a broken regex", {}, check({ type: "regex", value: "(" }), /regular expression/],
  ["a group that is not there", {}, check({ type: "is-json", pick: { regex: "a", group: 1 } }), /no group 1/],
  ["a broken path", {}, check({ type: "is-json", pick: { path: "a[*]" } }), /not a path/],
  ["a pickValue that finds nothing", {}, check({ type: "equals", value: "a", pickValue: { regex: "b" } }), /has no/],
  ["a number that is none", {}, check({ type: "number", value: "{{ expected }}" }), /not a number/],
  ["a misspelt schema keyword", {}, check({ type: "is-json", schema: { requird: ["a"] } }), /requird/],
  ["a module that is not there", {}, check({ type: "module", module: "gone.mjs" }), /gone.mjs/],
  ["a threshold of 0", {}, check({ type: "module", module: "m.mjs", threshold: 0 }), /could never fail/],
  [
    "a when that matches nothing",
    {},
    { checks: [{ type: "is-json" }, { type: "is-json", when: { id: "x" } }] },
    /matches no case/,
  ],
])("%s is bad input, before any call", async (_name, files, config, message) => {
  const server = await chatServer(() => "yes");
  const app = quiz(2, { "a.yaml": asking(server.model()), ...files }, config);
  await expect(open(app).then((gate) => gate.evaluate("a.yaml"))).rejects.toMatchObject({
    blame: "input",
    message: expect.stringMatching(message),
  });
  expect(server.requests).toEqual([]);
});

test("a byte-order mark, CRLF, semicolons, order and repeated rows do not change a suite", async () => {
  const app = quiz(0, { ...recorded("a", ["yes", "yes"]), "gate.yaml": settings({ cases: "cases.csv" }) });
  const gate = await open(app);
  app.write({ "cases.csv": "question,expected\nq0,yes\nq1,yes\n" });
  const { suite } = await gate.evaluate("a.yaml");
  app.write({ "cases.csv": "\ufeffquestion;expected\r\nq1;yes\r\nq0;yes\r\nq1;yes\r\n" });
  const again = await gate.evaluate("a.yaml");
  expect(again).toMatchObject({ suite, cases: 2, calls: 0 });
  expect(again.notes.join()).toContain("1 row repeated");
});

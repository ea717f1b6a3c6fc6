import fc from "fast-check";
import { expect, test } from "vitest";
import { compileCondition, compileTemplate } from "./template.ts";

const ROW = { name: "Ann <a&b>", "Order ID": 0, list: ["a", "b"], user: { plan: "pro" }, blank: "", none: null };

test.each([
  ["{{ name }}/{{order_id}}/{{ none }}", "Ann <a&b>/0/", ["name", "order_id", "none"]],
  ['{"items": {{ list }}}', '{"items": ["a","b"]}', ["list"]],
  ["{{ user.plan | upcase }} {{ order_id }}", "PRO 0", ["user", "order_id"]],
  ["{% for item in list %}{{ item }};{% endfor %}", "a;b;", ["list"]],
  ["{% if blank_too %}x{% else %}y{% endif %}", "y", ["blank_too"]],
  ['{{ absent | default: "z" }}', "z", ["absent"]],
  ["{% raw %}{{ name }}{% endraw %}", "{{ name }}", []],
  ['{{ "1+1" | escape_regex }}', "1\\+1", []],
])("%s renders, and lists the fields that it names", (source, text, fields) => {
  const template = compileTemplate(source);
  expect([template.render(ROW), template.fields.toSorted()]).toEqual([text, fields.toSorted()]);
});

test.each(["<{{ text }}>", "<{% if true %}{{ text }}{% endif %}>"])("in %s, a case's text is only data", (source) => {
  const { render } = compileTemplate(source);
  const text = fc.string({ unit: fc.constantFrom("{{ expected }}", "{%", "%}", "$&", "<", "\n", "\0", "é") });
  fc.assert(fc.property(text, (given) => render({ text: given, expected: "secret" }) === `<${given}>`));
});

test("a value reads the same with or without other markup beside it", () => {
  const [plain, liquid] = ["{{ value }}", "{{ value }}{% if false %}{% endif %}"].map(compileTemplate);
  fc.assert(fc.property(fc.jsonValue(), (value) => liquid.render({ value }) === plain.render({ value })));
});

test.each([
  ["{{ list }}", ["a", "b"]],
  ["{{ list | reverse }}", ["b", "a"]],
  ["{{ order_id }}", 0],
  ["#{{ order_id }}", "#0"],
])("%s evaluates to %j", (source, value) => {
  expect(compileTemplate(source).evaluate(ROW)).toEqual(value);
});

test.each([
  ["{{ nam }}", 'no field "nam". Did you mean "name"?'],
  ["{{ nam | upcase }}", 'no field "nam"'],
  ["{{ user.tier }}", 'no field "user.tier"'],
  ["{{ constructor }}", 'no field "constructor"'],
  ["{{ name", "not valid"],
  ["{{ name | shout }}", "not valid"],
  ['{{ "now" | date: "%s" }}', "not valid"],
  ["{{ list | sample }}", "not valid"],
  ['{% include "package.json" %}', "not valid"],
])("%s is an error, whether rendered or evaluated", (source, message) => {
  expect(() => compileTemplate(source).render(ROW)).toThrow(message);
  expect(() => compileTemplate(source).evaluate(ROW)).toThrow(message);
});

test("a template cannot reach a field that it does not name", () => {
  const { render } = compileTemplate("{{ [key] }}");
  expect(() => render({ key: "expected", expected: "secret" })).toThrow("no field");
});

test.each([
  ['user.plan == "pro" and order_id < 1', true],
  ['{{ list contains "c" }}', false],
  ["absent == nil", true],
])("the condition %s is %s", (source, holds) => {
  expect(compileCondition(source)(ROW)).toBe(holds);
});

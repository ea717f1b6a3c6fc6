import type { Fields } from "../../registry/fields.ts";

/** A promptfoo project. The server says back what it is sent, so each test's `reply` is the model's output. */
export interface Configuration {
  name: string;
  config: Fields;
  files?: Record<string, string>;
}

/** Each assertion, and its `not-` form, on each reply. A marker in the system text keeps the tests apart. */
function grid(assertions: Fields[], replies: string[], vars: Fields = {}): Fields {
  const negated = assertions
    .filter(({ type }) => type !== "contains-json")
    .map((one) => ({ ...one, type: `not-${one.type}` }));
  const tests = [...assertions, ...negated].flatMap((assertion, index) =>
    replies.map((reply, place) => ({
      description: `${assertion.type} ${index} ${place}`,
      vars: { ...vars, reply, marker: `${index}.${place}` },
      assert: [assertion],
    })),
  );
  const chat = [
    { role: "system", content: "Test {{ marker }}" },
    { role: "user", content: "{{ reply }}" },
  ];
  return { prompts: [JSON.stringify(chat)], tests };
}

const PERSON = { type: "object", required: ["name"], properties: { name: { type: "string" } } };

export const CONFIGURATIONS: Configuration[] = [
  {
    name: "text",
    config: grid(
      [
        ...["equals", "contains", "icontains", "starts-with"].map((type) => ({ type, value: "{{ city }}" })),
        ...["contains-any", "contains-all", "icontains-any", "icontains-all"].map((type) => ({
          type,
          value: ["Paris", "Rome"],
        })),
        { type: "contains-all", value: 'Paris, "Rome, Italy"' },
        { type: "regex", value: "^[A-Z]\\w+$" },
        { type: "equals", value: 42 },
        { type: "contains", value: "file://city.txt" },
      ],
      ["Paris", "paris", " Paris ", "Paris and Rome, Italy", "PARIS, ROME", "42"],
      { city: "Paris" },
    ),
    files: { "city.txt": "Rome\n" },
  },
  {
    name: "json",
    config: grid(
      [
        { type: "is-json" },
        { type: "is-json", value: PERSON },
        { type: "is-json", value: "file://person.json" },
        { type: "equals", value: { name: "Ada", age: 36 } },
        { type: "contains-json" },
        { type: "contains-json", value: PERSON },
      ],
      ['{"age": 36, "name": "Ada"}', '{"name": 7}', 'Here: {"name": "Ada"} done', "7", "no JSON here"],
    ),
    files: { "person.json": JSON.stringify(PERSON) },
  },
  {
    name: "scripts",
    config: grid(
      [
        { type: "javascript", value: "output.includes(context.vars.class)" },
        { type: "javascript", value: "output.includes('{{ class }}')" },
        { type: "javascript", value: "JSON.parse(output).ok" },
        { type: "javascript", value: "const size = output.length; size > 6" },
        { type: "javascript", value: "output.length / 10", threshold: 0.6 },
        { type: "javascript", value: "output.length - 5" },
        {
          type: "javascript",
          value: "const pass = output.length < context.config.most;\nreturn { pass, score: 1, reason: 'size' };",
          config: { most: 7 },
        },
        { type: "javascript", value: "file://short.cjs" },
        { type: "javascript", value: "file://named.mjs:isJson" },
      ],
      ["hello", "hello, world", '{"ok": true}', '{"ok": false}'],
      { class: "world" },
    ),
    files: {
      "short.cjs": "module.exports = (output, context) => output.length <= context.vars.class.length;\n",
      "named.mjs": 'export const isJson = async (output) => output.startsWith("{");\n',
    },
  },
  {
    name: "measures",
    config: grid(
      [
        { type: "word-count", value: 2 },
        { type: "word-count", value: { min: 2, max: 3 } },
        { type: "word-count", value: { max: 1 } },
        { type: "levenshtein", value: "kitten", threshold: 3 },
        { type: "levenshtein", value: "kitten" },
        { type: "latency", threshold: 60_000 },
        { type: "cost", threshold: 0.01 },
      ],
      ["sitting", "a kitten", "one two  three", "far more words than that"],
    ),
  },
  {
    name: "csv",
    config: {
      prompts: ["file://prompts.txt"],
      tests: "file://tests.csv",
      defaultTest: { assert: [{ type: "not-contains", value: "sorry" }] },
    },
    files: {
      "prompts.txt": "{{ reply }}\n---\n{{ reply | upper }}\n",
      "tests.csv": [
        "reply,__expected1,__expected2,__description,__metadata:class",
        "Paris,Paris,,plain,europe",
        "Rome,icontains: rome,starts-with:Ro,two columns,europe",
        'Lima or Quito,"contains-any: Lima, Cusco",,list,america',
        "sorry Oslo,icontains:oslo,,default fails,europe",
        "plain,not-is-json,,bare type,other",
        "Bern,fn: output.length === 4,not-equals:BERN,script,europe",
        "note: hi,note: hi,,unknown type,other",
        "Kyiv,levenshtein(1):Kyi,regex:^K,threshold,europe",
      ].join("\n"),
    },
  },
  {
    name: "structure",
    config: {
      prompts: [
        "{# a comment #}{{ greeting }}, {{ name | trim }}{% if title %} the {{ title }}{% elif name == 'Bo' %}!{% else %}.{% endif %}",
        {
          label: "listed",
          raw: "{{ name | replace('A', 'E') }}:{% for pet in pets %} {{ loop.index }} {{ pet.kind }}{% endfor %} {{ greeting | lower }}",
        },
      ],
      assertionTemplates: { polite: { type: "not-icontains", value: "rude" } },
      defaultTest: {
        vars: { greeting: "Hello", pets: [{ kind: "cat" }, { kind: "dog" }] },
        assert: [{ $ref: "#/assertionTemplates/polite" }],
      },
      tests: [
        { vars: { name: ["Ada", "Bo", " Al "], greeting: ["Hi", "Rude"] }, assert: [{ type: "contains", value: "A" }] },
        {
          vars: { name: "file://name.txt", title: "friend of {{ greeting }}" },
          assert: [{ type: "contains", value: "friend of Hello" }],
        },
        {
          vars: { name: "Di" },
          assert: [
            {
              type: "assert-set",
              assert: [
                { type: "contains", value: "Di" },
                { type: "contains", value: "2 dog" },
              ],
            },
          ],
        },
        { vars: { name: "Ed" }, assert: [{ type: "contains", value: "nothing", weight: 0 }] },
        "file://more/*.jsonl",
      ],
    },
    files: {
      "name.txt": "Cy\n",
      "more/a.jsonl": '{"vars": {"name": "Flo"}, "assert": [{"type": "regex", "value": "{{ name }}\\\\.$"}]}\n',
    },
  },
];

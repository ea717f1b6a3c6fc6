import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { runCommand } from "../gate/cli/program.ts";
import { packagePath } from "../registry/package-root.ts";
import { project } from "../testing/project.ts";

const PAGES = [
  "README.md",
  ...readdirSync(packagePath("docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
  ...readdirSync(packagePath("fixtures"))
    .map((name) => `fixtures/${name}/README.md`)
    .filter((page) => existsSync(packagePath(page))),
];

const read = (page) => readFileSync(packagePath(page), "utf8");
const blocksOf = (page) =>
  [...read(page).matchAll(/^```(\w*)(?: title="(.+?)")?\n(.*?)^```$/gms)].map(([, language, title, body]) => ({
    language,
    title,
    body,
  }));
const wordsOf = (line) =>
  [...line.replace(/ +#.*/, "").matchAll(/"([^"]*)"|(\S+)/g)].map(([, quoted, bare]) => quoted ?? bare);

/** Writes a page's files and runs its gate and git commands, in order. What it shows as output must have been printed. */
async function follow(page, folder) {
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], { cwd: folder.folder });
  git("init", "--quiet", "--initial-branch=main");
  let printed = "";
  for (const { language, title, body } of blocksOf(page)) {
    if (title) folder.write({ [title]: body });
    if (language === "text") expect(printed).toContain(body);
    for (const line of language === "sh" ? body.trim().split("\n") : []) {
      const [program, ...args] = wordsOf(line);
      if (program === "git") git(...args);
      if (program !== "gate") continue;
      const { exit, stdout, stderr } = await folder.run(...args);
      expect(exit, `${line}\n${stdout}${stderr}`).toBe(Number(/# exits (\d)/.exec(line)?.[1] ?? 0));
      printed += stdout;
    }
  }
  return printed;
}

test("the README's first verdict is what gate prints", async () => {
  expect(await follow("README.md", project())).toContain("Cases that broke");
});

test("the ten-minute path ends in the block that it describes", async () => {
  expect(await follow("docs/first-gate.md", project())).toMatch(/The critical case .* broke: in 10 fresh trials/);
});

test("the library's example runs", async () => {
  const folder = project();
  await folder.run("init");
  await follow("docs/commands.md", folder);
  mkdirSync(join(folder.folder, "node_modules"));
  symlinkSync(packagePath(), join(folder.folder, "node_modules", "gate"), "junction");
  expect(execFileSync(process.execPath, ["release.mjs"], { cwd: folder.folder, encoding: "utf8", env: {} })).toBe(
    "block\n",
  );
});

async function helpFor(...command) {
  return (await runCommand([...command, "--help"], {})).json.help;
}

test.each(PAGES)("%s names only commands, flags, scripts and files that exist", async (page) => {
  const text = read(page);
  const inBlocks = blocksOf(page)
    .filter(({ language }) => language === "sh")
    .flatMap(({ body }) => body.split("\n"));
  const inline = [...text.matchAll(/`(gate [a-z][^`\n]*)`/g)].map(([, line]) => line);
  for (const [, command, second, ...rest] of [...inBlocks, ...inline]
    .filter((line) => /^gate [a-z]/.test(line))
    .map(wordsOf)) {
    let help = await helpFor(command);
    expect(help).toContain(`Usage: gate ${command}`);
    if (second && help.includes("Commands:") && help.includes(`\n  ${second} `)) help = await helpFor(command, second);
    for (const flag of [second, ...rest].filter((word) => word?.startsWith("--")))
      expect(help, `${command} ${flag}`).toContain(flag);
  }
  const { scripts } = JSON.parse(read("package.json"));
  for (const [, script] of text.matchAll(/npm run ([\w:]+)/g)) expect(scripts).toHaveProperty([script]);
  for (const [, target] of text.matchAll(/\]\((?!https?:|#)([^)#]+)/g)) {
    expect(existsSync(join(dirname(packagePath(page)), target)), target).toBe(true);
  }
});

test("the reference lists every command", async () => {
  const commands = [...(await helpFor()).split("Commands:")[1].matchAll(/^ {2}([a-z]+) /gm)].map(([, name]) => name);
  expect(commands.length).toBeGreaterThan(20);
  for (const name of commands.filter((command) => command !== "help"))
    expect(read("docs/commands.md")).toContain(`\`${name}\``);
});

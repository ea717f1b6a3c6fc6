import { spawn } from "node:child_process";
import { once } from "node:events";
import { extname, relative, resolve, sep } from "node:path";
import { buffer, text } from "node:stream/consumers";
import picomatch from "picomatch";
import { badInput, messageOf, outOfReach } from "../errors.ts";
import { quote } from "../wording.ts";
import type { Source } from "./source.ts";

export interface Revision extends Source {
  /** Where a file of the working tree was at that revision, even under another name. Undefined when it is new. */
  formerPath(path: string): Promise<string | undefined>;
}

/** The files of the repository around `folder`, as they were at `revision`. */
export async function gitRevision(revision: string, folder: string): Promise<Revision> {
  const top = resolve(folder, (await git(folder, ["rev-parse", "--show-cdup"])).toString().trim());
  const commit = await resolveCommit(folder, revision);
  const inRepository = (path: string): string => relative(top, path).split(sep).join("/");
  const name = (path: string): string => `${revision}:${inRepository(path)}`;

  async function read(path: string): Promise<Buffer | undefined> {
    const reply = await git(top, ["cat-file", "--batch", "--follow-symlinks"], `${commit}:${inRepository(path)}\n`);
    const header = reply.toString("utf8", 0, reply.indexOf("\n"));
    if (/^\w+ blob \d+$/.test(header)) return reply.subarray(header.length + 1, -1);
    if (/ missing$|^\w+ tree \d+$|^notdir /.test(header)) return undefined;
    throw badInput("unreadable_file", `${name(path)} is a link that leaves the repository, so git cannot give it.`);
  }

  return {
    revision,
    name,
    has: async (path) => (await read(path)) !== undefined,
    async *open(path) {
      const body = await read(path);
      if (!body) throw badInput("file_not_found", `${name(path)} does not exist. Was it committed?`);
      yield body;
    },
    async formerPath(path) {
      if (await read(path)) return path;
      const changes = async (...flags: string[]): Promise<string[]> =>
        (await git(top, ["diff", "-z", ...flags, commit, "--"])).toString().split("\0");
      // Each rename is its status, its old name and its new one.
      const names = await changes("--name-status", "--find-renames", "--diff-filter=R");
      const former = names.find((_, index) => index % 3 === 1 && names[index + 1] === inRepository(path));
      if (former === undefined) return undefined;
      // Bundles' files are much alike, and of several git may pair any with any.
      const gone = await changes("--name-only", "--no-renames", "--diff-filter=D");
      if (gone.filter((file) => extname(file) === extname(former)).length === 1) return resolve(top, former);
      const advice = `Name what it was at ${revision}, as in git:${revision}:<file>.`;
      throw badInput("ambiguous_ref", `${inRepository(path)} was renamed, along with other files like it. ${advice}`);
    },
    async find(pattern, from) {
      const listing = await git(top, ["ls-tree", "-r", "-z", "--name-only", "--full-tree", commit]);
      const wanted = inRepository(resolve(from, pattern));
      const matches = picomatch(wanted ? [wanted, `${wanted}/**`] : "**");
      const paths = listing.toString().split("\0");
      return paths.filter((path) => path && matches(path)).map((path) => resolve(top, path));
    },
  };
}

async function resolveCommit(folder: string, revision: string): Promise<string> {
  try {
    const commit = await git(folder, ["rev-parse", "--verify", "--quiet", "--end-of-options", `${revision}^{commit}`]);
    return commit.toString().trim();
  } catch (error) {
    const message = `git does not know the revision ${quote(revision)}. In a shallow CI checkout, fetch it first.`;
    throw badInput("unknown_revision", message, error);
  }
}

async function git(cwd: string, args: string[], input?: string): Promise<Buffer> {
  const child = spawn("git", args, { cwd, windowsHide: true });
  // A git that has already failed reads no input; its exit code says why.
  child.stdin.on("error", () => child.kill()).end(input);
  const [stdout, stderr] = await Promise.all([buffer(child.stdout), text(child.stderr), once(child, "close")]).catch(
    (error: unknown) => {
      throw outOfReach("git_unavailable", `git could not be started: ${messageOf(error)}`, error);
    },
  );
  if (child.exitCode !== 0) throw badInput("git_failed", `git ${args[0]} failed: ${stderr.trim()}`);
  return stdout;
}

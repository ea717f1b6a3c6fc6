import { readFile } from "node:fs/promises";
import type { Env, Hono } from "hono";
import { codeOf } from "../../registry/errors.ts";
import { packagePath } from "../../registry/package-root.ts";
import { HttpError } from "./http-error.ts";

const PAGES = ["/", "/queue", "/agents/*"];
const TYPES: Record<string, string> = {
  html: "text/html; charset=utf-8",
  js: "text/javascript; charset=utf-8",
  css: "text/css; charset=utf-8",
  svg: "image/svg+xml",
  txt: "text/plain; charset=utf-8",
};

/** The page shows what models wrote, to people who can change what is live. No text may become markup or script. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

/** The dashboard's own files. They hold no data, so they need no token. */
export function addDashboard<E extends Env>(app: Hono<E>): void {
  for (const path of PAGES) app.get(path, () => file("index.html", "no-cache"));
  // Each name has a hash of the content in it.
  app.get("/assets/:name{[\\w-]+(?:\\.\\w+)+}", (http) =>
    file(`assets/${http.req.param("name")}`, "max-age=31536000, immutable"),
  );
}

async function file(name: string, caching: string): Promise<Response> {
  const body = await readFile(packagePath("dist", "web", name)).catch((error: unknown) => {
    throw codeOf(error) === "ENOENT" ? new HttpError(404, "not_found", "The dashboard has no such file.") : error;
  });
  return new Response(body, {
    headers: {
      "content-type": TYPES[name.split(".").at(-1) ?? ""] ?? "application/octet-stream",
      "cache-control": caching,
      "content-security-policy": POLICY,
      "cross-origin-opener-policy": "same-origin",
      "referrer-policy": "same-origin",
      "x-content-type-options": "nosniff",
    },
  });
}

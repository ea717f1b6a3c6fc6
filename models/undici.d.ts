// undici's index also loads fetch, WebSocket and mocks, which triples its start-up time.
declare module "undici/lib/dispatcher/env-http-proxy-agent.js" {
  export { EnvHttpProxyAgent as default } from "undici";
}

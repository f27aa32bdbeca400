// Undici is CommonJS. Once bundled, `import("undici")` has no named exports, but this module does.
export { EnvHttpProxyAgent, fetch, request, WebSocket } from "undici";

import { resolve } from "node:path";
import { readWorkerVars } from "../serve/environment.ts";
import { deregister, register } from "../serve/register.ts";
import { welcome } from "../serve/welcome.ts";
import { userFolder } from "../system/environment.ts";
import { toldToStop } from "../system/signals.ts";
import { parseFlags, wholeNumber } from "../terminal/flags.ts";
import { warn } from "../terminal/print.ts";

export async function run(args: string[]): Promise<undefined> {
  const { values } = parseFlags(args, {
    usage: "serve [--port 8765] [--host 127.0.0.1] [--data DIR]",
    about: "Runs a server until Ctrl-C. npm start keeps its data in .agent-mail in the checkout.",
    lastWins: true,
    flags: {
      port: { type: "string", value: "PORT", default: "8765", help: "0 picks a free one" },
      host: {
        type: "string",
        value: "HOST",
        default: "127.0.0.1",
        help: "0.0.0.0 lets other machines in",
      },
      data: {
        type: "string",
        value: "DIR",
        default: userFolder("data"),
        help: "The folder for mail and keys",
      },
    },
  });
  const dataDir = resolve(values.data);
  const port = wholeNumber("--port", values.port, 0, 65535);
  const vars = readWorkerVars(process.env);

  const { startServer } = await import("../serve/server.ts");
  const server = await startServer({ host: values.host, port, dataDir, vars });
  const told = toldToStop();
  const found = { url: server.url, token: server.agentKey, data: dataDir };
  await register(found).catch((error: Error) =>
    warn(`Other commands will need the export line below to find this server: ${error.message}`),
  );
  console.log(welcome(server, dataDir));
  await told;
  await deregister(found).catch((error: Error) => warn(error.message));
  await server.stop();
}

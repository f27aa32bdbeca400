import { app } from "./app.ts";
import { warmUp } from "./warm-up.ts";

export { Project } from "../durable-objects/project/project.ts";

warmUp();

export default { fetch: app.fetch } satisfies ExportedHandler<Env>;

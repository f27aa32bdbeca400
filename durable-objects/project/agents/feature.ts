import { defineFeature } from "../core/feature.ts";
import { listAgents, listRecentAgents, whois } from "./roster.ts";

export default defineFeature({
  rules: {
    whois,
    list_agents: listAgents,
    list_recent_agents: listRecentAgents,
  },
});

import { namesOf, requireSession } from "../agents/families.ts";
import { defineFeature } from "../core/feature.ts";
import { replyAutomatically } from "./automatic-replies.ts";
import { getBriefing } from "./briefing.ts";
import { endLostSessions, endSession, openSession, updateSession } from "./lifecycle.ts";
import { listSessions } from "./listing.ts";
import { takeNews } from "./news.ts";

export default defineFeature({
  rules: {
    get_briefing: getBriefing,
    open_session: openSession,
    update_session: updateSession,
    end_session: endSession,
    take_news: takeNews,
    watch_news: (tx, { session_id }) => namesOf(tx, requireSession(tx, session_id)),
    list_sessions: listSessions,
    reply_automatically: replyAutomatically,
  },
  timedJobs: [endLostSessions],
});

import { describePage } from "../support/page.ts";
import { replyTests } from "../support/reply-tests.ts";

describePage("answering on the overseer page", replyTests);

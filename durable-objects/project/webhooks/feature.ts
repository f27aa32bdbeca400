import { defineFeature } from "../core/feature.ts";
import {
  createWebhook,
  deleteWebhook,
  listSkippedEvents,
  listWebhooks,
  resendSkippedEvents,
  testWebhook,
} from "./manage.ts";

export default defineFeature({
  rules: {
    create_webhook: createWebhook,
    list_webhooks: listWebhooks,
    test_webhook: testWebhook,
    list_skipped_events: listSkippedEvents,
    resend_skipped_events: resendSkippedEvents,
    delete_webhook: deleteWebhook,
  },
});

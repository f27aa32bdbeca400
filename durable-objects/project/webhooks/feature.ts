import { defineFeature } from "../core/feature.ts";
import { createWebhook, deleteWebhook, listWebhooks, testWebhook } from "./manage.ts";

export default defineFeature({
  rules: {
    create_webhook: createWebhook,
    list_webhooks: listWebhooks,
    test_webhook: testWebhook,
    delete_webhook: deleteWebhook,
  },
});

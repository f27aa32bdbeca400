import { requireAgent, saveAgent } from "../agents/records.ts";
import { saveLink } from "../consent/links.ts";

import { defineFeature, msOf } from "../core/feature.ts";
import * as contacts from "./contacts.ts";
import { contactHandshake } from "./handshake.ts";

export default defineFeature({
  rules: {
    set_contact_policy: contacts.setContactPolicy,
    request_contact: contacts.requestContact,
    respond_contact: contacts.respondContact,
    list_contacts: contacts.listContacts,
    macro_contact_handshake: contactHandshake,
  },
  replays: {
    "contact.policy_set": (tx, { agent, policy }) =>
      saveAgent(tx, { ...requireAgent(tx, agent), policy }),
    "contact.changed": (tx, { expires_ts, ...link }) =>
      saveLink(tx, { ...link, expiresAtMs: expires_ts === null ? null : msOf(expires_ts) }),
  },
});

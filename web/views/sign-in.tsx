import type { JSX } from "preact";
import { Form, textOf } from "../parts/controls.tsx";
import { Check, Input } from "../parts/fields.tsx";
import { Brand } from "../parts/icon.tsx";
import { Heading } from "../parts/layout.tsx";
import { openLogin, signIn, signOutReason } from "../state/login.ts";

async function submit(form: FormData): Promise<void> {
  const key = textOf(form, "key");
  await openLogin(key);
  signIn(key, form.has("remember"));
}

export function SignIn(): JSX.Element {
  return (
    <main class="gate">
      <Brand />
      <div class="card padded">
        <Heading title="Sign in" note="See who is doing what, and who blocks whom." />
        {signOutReason.value && (
          <p class="notice warn" role="alert">
            {signOutReason.value}
          </p>
        )}
        <Form verb="Sign in" submit={submit}>
          <Input
            label="Key"
            name="key"
            type="password"
            required
            autocomplete="current-password"
            placeholder="am_…"
          />
          <Check name="remember">Stay signed in on this device</Check>
        </Form>
      </div>
      <p class="soft">
        On your own machine, <code>npm start</code> prints a link that signs you in. Only an admin
        key can act here. Any other key just looks.
      </p>
    </main>
  );
}

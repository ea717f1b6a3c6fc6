import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { asApiError, read } from "../api.ts";
import { Page } from "../parts/page.tsx";
import { Notice } from "../parts/states.tsx";

interface SignInProps {
  /** The saved token has stopped working. */
  wasRefused: boolean;
  onToken(token: string): void;
  onCancel: (() => void) | undefined;
}

export function SignIn({ wasRefused, onToken, onCancel }: SignInProps): VNode {
  const [token, setToken] = useState("");
  const [problem, setProblem] = useState(wasRefused ? "Your token is no longer accepted." : undefined);
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    const found = await problemWith(token);
    if (found) setProblem(found);
    else onToken(token);
  };
  return (
    <div class="narrow">
      <Page title="Sign in" subtitle="The token is kept in this tab only.">
        <form class="card" onSubmit={submit}>
          {problem && <Notice tone="bad" title={problem} alert />}
          <label>
            Token
            <input
              type="password"
              required
              autocomplete="off"
              onInput={(event) => setToken(event.currentTarget.value.trim())}
            />
          </label>
          <div class="buttons">
            <button type="submit" class="primary">
              Continue
            </button>
            {onCancel && (
              <button type="button" onClick={onCancel}>
                Cancel
              </button>
            )}
          </div>
          <p class="muted small">
            To make one, run this in the project. The role release can also promote and roll back.
          </p>
          <pre>gate token create &lt;name&gt; --role view</pre>
        </form>
      </Page>
    </div>
  );
}

async function problemWith(token: string): Promise<string | undefined> {
  // On loopback the gateway takes any other text as the operator, which would look like a token that worked.
  if (!/^gate_[\w-]+$/.test(token)) return "That is not one of gate's tokens, which start with gate_.";
  try {
    await read("/agents", token);
    return undefined;
  } catch (thrown) {
    const { status, message } = asApiError(thrown);
    return status === 401 ? "That token is not known here. It may have been revoked." : message;
  }
}

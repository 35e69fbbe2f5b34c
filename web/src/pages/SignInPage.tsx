import { ROOT } from "../address";
import type { Session } from "../api/session";
import { Problem } from "../parts/Card";

export function SignInPage({ session }: { session: Exclude<Session, { state: "signedIn" }> }) {
  const problem = session.state === "starting" ? session.trouble : session.reason;
  if (session.state === "starting" && !problem) return null;
  return (
    <main class="sign-in card">
      <img src={`${ROOT}assets/icon.svg`} alt="" width="40" height="40" />
      <h1>{session.state === "starting" ? "Waiting for Weir" : "Sign in to Weir"}</h1>
      <div role="alert">{problem && <Problem text={problem} />}</div>
      {session.state === "signedOut" && (
        <>
          <p>Type this in a terminal, and open the link that it prints.</p>
          <code class="command">weir dashboard</code>
          <p class="dim">If that terminal has no key yet, first type:</p>
          <code class="command">weir login {location.origin + ROOT.slice(0, -1)}</code>
        </>
      )}
    </main>
  );
}

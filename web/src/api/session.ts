// Who is signed in, and what they may do. The server checks every right again.

import { go, ROOT } from "../address";
import { setServerTime } from "../clock";
import { SECOND } from "../format";
import { Store, useStore } from "../store";
import { asApiError, call, csrfToken, rejections } from "./client";
import type { Login } from "./types";

export type Session =
  | { state: "starting"; trouble?: string }
  | { state: "signedOut"; reason?: string }
  | { state: "signedIn"; login: Login };

export const session = new Store<Session>({ state: "starting" });

function adopt(login: Login): void {
  if (login.csrfToken) csrfToken.set(login.csrfToken);
  setServerTime(login.serverTime);
  session.set({ state: "signedIn", login });
}

async function check(): Promise<void> {
  try {
    adopt(await call<Login>("login"));
  } catch (thrown) {
    const error = asApiError(thrown);
    if (session.value.state !== "starting") return;
    session.set(error.isOutage ? { state: "starting", trouble: error.message } : { state: "signedOut" });
    if (error.isOutage) setTimeout(() => void check(), 2 * SECOND);
  }
}

async function spendLink(code: string): Promise<void> {
  try {
    adopt(await call<Login>("login", { method: "POST", body: JSON.stringify({ code }) }));
  } catch (error) {
    // Someone who opens a link again may still have the session that it gave.
    if (csrfToken.get()) await check();
    if (session.value.state !== "signedIn")
      session.set({ state: "signedOut", reason: asApiError(error).message });
  }
}

function enter(): void {
  const isLink = location.pathname === `${ROOT}login`;
  const code = isLink ? location.hash.slice(1) : "";
  // The code must not stay in the browser's history.
  if (isLink) go("", { replace: true });
  if (code) void spendLink(code);
  else if (csrfToken.get()) void check();
  else session.set({ state: "signedOut" });
}

export function startSession(): void {
  enter();
  rejections.listen(() => {
    if (session.value.state === "signedIn")
      session.set({ state: "signedOut", reason: "your session has ended" });
  });
  // Roles change, and another tab may sign in as someone else.
  setInterval(() => session.value.state === "signedIn" && !document.hidden && void check(), 15 * SECOND);
  addEventListener("storage", () => void check());
}

export async function signOut(): Promise<void> {
  await call("login", { method: "DELETE" });
  csrfToken.forget();
  session.set({ state: "signedOut" });
}

export interface Rights {
  user: string;
  admin: boolean;
  mayEdit: (workspace: string) => boolean;
  mayRequest: boolean;
}

export function useRights(): Rights {
  const current = useStore(session);
  const login = current.state === "signedIn" ? current.login : null;
  const admin = login?.admin ?? false;
  const editable = login?.workspaces.filter((each) => each.role === "editor").map((each) => each.name) ?? [];
  return {
    user: login?.user ?? "",
    admin,
    mayEdit: (workspace) => admin || editable.includes(workspace),
    mayRequest: admin || (editable.length > 0 && !login?.limited),
  };
}

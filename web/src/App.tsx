import type { ComponentChild } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { ROOT, useAddress } from "./address";
import { session, signOut, useRights } from "./api/session";
import { CostPage } from "./pages/CostPage";
import { GpusPage } from "./pages/GpusPage";
import { JobPage } from "./pages/JobPage";
import { OverviewPage } from "./pages/OverviewPage";
import { QueuePage } from "./pages/QueuePage";
import { RequestPage } from "./pages/RequestPage";
import { SignInPage } from "./pages/SignInPage";
import { WorkspacesPage } from "./pages/WorkspacesPage";
import { Action, Notices, OpenDialog } from "./parts/Action";
import { Freshness } from "./parts/Freshness";
import { Icon, type IconName } from "./parts/Icon";
import { Link } from "./parts/Link";
import { useStore } from "./store";
import { isDark, switchTheme } from "./theme";

/** The server must know each path too: see `api/dashboard_routes.cpp`. */
const PAGES: { path: string; title: string; icon: IconName; page: () => ComponentChild }[] = [
  { path: "", title: "Overview", icon: "gauge", page: () => <OverviewPage /> },
  { path: "gpus", title: "GPUs", icon: "tiles", page: () => <GpusPage /> },
  { path: "queue", title: "Queue", icon: "list", page: () => <QueuePage /> },
  { path: "workspaces", title: "Workspaces", icon: "people", page: () => <WorkspacesPage /> },
  { path: "cost", title: "Cost", icon: "bars", page: () => <CostPage /> },
  { path: "request", title: "Request GPUs", icon: "plus", page: () => <RequestPage /> },
];

function pageAt(path: string): { title: string; content: ComponentChild } {
  const job = /^jobs\/([\d.]+)$/.exec(path)?.[1];
  if (job) return { title: `Job ${job}`, content: <JobPage key={job} id={job} /> };
  const known = PAGES.find((each) => each.path === path);
  if (known) return { title: known.title, content: known.page() };
  return { title: "No such page", content: <Link to="">Go to the overview</Link> };
}

function Sidebar({ path }: { path: string }) {
  const rights = useRights();
  const dark = useStore(isDark);
  const section = path.startsWith("jobs/") ? "queue" : path;
  return (
    <header class="sidebar">
      <Link to="" class="brand">
        <img src={`${ROOT}assets/icon.svg`} alt="" width="26" height="26" />
        Weir
      </Link>
      <nav aria-label="Pages">
        {PAGES.filter((each) => each.path !== "request" || rights.mayRequest).map((each) => (
          <Link key={each.path} to={each.path} aria-current={each.path === section ? "page" : undefined}>
            <Icon name={each.icon} />
            {each.title}
          </Link>
        ))}
      </nav>
      <div class="account">
        <span class="user">{rights.user}</span>
        <button class="quiet" aria-label={`Switch to ${dark ? "light" : "dark"}`} onClick={switchTheme}>
          <Icon name="contrast" />
        </button>
        <Action label="Sign out" class="quiet" run={signOut} />
      </div>
    </header>
  );
}

function Shell() {
  const { path } = useAddress();
  const { title, content } = pageAt(path);
  const heading = useRef<HTMLHeadingElement>(null);
  const shownPath = useRef(path);
  useEffect(() => {
    document.title = `${title} · Weir`;
    if (shownPath.current === path) return;
    shownPath.current = path;
    scrollTo(0, 0);
    heading.current?.focus();
  }, [path, title]);
  return (
    <div class="shell">
      <button class="skip" onClick={() => heading.current?.focus()}>
        Skip to the page
      </button>
      <Sidebar path={path} />
      <main>
        <div class="top">
          <h1 ref={heading} tabIndex={-1}>
            {title}
          </h1>
          <Freshness />
        </div>
        <div class="page">{content}</div>
      </main>
      <OpenDialog />
      <Notices />
    </div>
  );
}

export function App() {
  const current = useStore(session);
  return current.state === "signedIn" ? <Shell /> : <SignInPage session={current} />;
}

#pragma once

// What `control` hands to the store, and gets back after a restart.

#include "model/budget_alert.hpp"
#include "model/credential.hpp"
#include "model/event.hpp"
#include "model/job.hpp"
#include "model/node.hpp"
#include "model/node_class.hpp"
#include "model/people.hpp"
#include "model/pool.hpp"
#include "model/receipt.hpp"
#include "model/restoration.hpp"
#include "model/secret.hpp"
#include "model/service.hpp"
#include "model/template.hpp"
#include "model/webhook.hpp"

namespace weir {

/// The last number given out, of each kind.
struct Counters {
  std::int64_t submission = 0;
  std::int64_t attempt = 0;
  std::int64_t node = 0;
  /// For the uids and versions of declared resources.
  std::int64_t revision = 0;
  /// The time of the last commit. Weir's time never goes back, even if the machine's clock does.
  Time clock;

  static void describe(auto& field) {
    field("submission", &Counters::submission);
    field("attempt", &Counters::attempt);
    field("node", &Counters::node);
    field("revision", &Counters::revision);
    field("clock", &Counters::clock);
  }
};

/// The state that is current. It has no finished job and no node that is gone.
struct Snapshot {
  std::string installation;
  std::int64_t epoch = 0;
  Counters counters;
  std::vector<NodeGroup> groups;
  std::vector<Pool> pools;
  std::vector<Workspace> workspaces;
  std::vector<User> users;
  std::vector<Template> templates;
  std::vector<Service> services;
  std::vector<NodeClass> node_classes;
  std::vector<Webhook> webhooks;
  std::vector<Secret> secrets;
  std::vector<Credential> credentials;
  std::vector<Receipt> receipts;
  std::vector<Usage> usages;
  std::vector<Spending> spendings;
  std::vector<BudgetAlert> budget_alerts;
  Renting renting;
  std::optional<Restoration> restoration;
  std::vector<Node> nodes;
  /// In order of id.
  std::vector<Job> jobs;
};

/// The new value for each name that changed, or nothing if it was deleted.
template <class T>
using Updates = ByName<std::optional<T>>;

/// What one commit writes, all or nothing.
struct Changes {
  Counters counters;
  Updates<NodeGroup> groups;
  Updates<Pool> pools;
  Updates<Workspace> workspaces;
  Updates<User> users;
  Updates<Template> templates;
  Updates<Service> services;
  Updates<NodeClass> node_classes;
  Updates<Webhook> webhooks;
  Updates<Secret> secrets;
  Updates<Credential> credentials;
  Updates<Receipt> receipts;
  Updates<Usage> usages;
  Updates<Spending> spendings;
  Updates<BudgetAlert> budget_alerts;
  std::optional<Renting> renting;
  std::optional<Restoration> restoration;
  std::vector<Node> nodes;
  std::vector<std::shared_ptr<const Submission>> submissions;
  std::vector<Job> jobs;
  /// Those whose last job has finished, so that their sealed environment can go.
  std::vector<SubmissionId> finished_submissions;
  std::vector<Event> events;
  std::vector<LedgerRow> ledger;

  bool empty() const {
    return groups.empty() && pools.empty() && workspaces.empty() && users.empty() && templates.empty() &&
           services.empty() && node_classes.empty() && webhooks.empty() && secrets.empty() &&
           credentials.empty() && receipts.empty() && usages.empty() && spendings.empty() &&
           budget_alerts.empty() && !renting && !restoration && nodes.empty() && submissions.empty() &&
           jobs.empty() && finished_submissions.empty() && events.empty() && ledger.empty();
  }
};

}  // namespace weir

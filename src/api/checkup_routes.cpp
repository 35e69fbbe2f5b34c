#include <mutex>

#include "api/route.hpp"
#include "control/audit.hpp"
#include "control/engine_views.hpp"
#include "control/views.hpp"
#include "os/clock.hpp"

namespace weir::api {
namespace {

/// Collects answers that arrive on several threads. Whoever lets go of it last hands them on, in the keys'
/// order.
template <class Key, class Value>
class Gathering {
 public:
  using Then = std::move_only_function<void(std::map<Key, Value>)>;

  explicit Gathering(Then then) : then_(std::move(then)) {}
  Gathering(const Gathering&) = delete;
  Gathering& operator=(const Gathering&) = delete;
  ~Gathering() {
    // A server that is stopping drops questions, and a part must not pass for the whole.
    if (answers_.size() == expected_) then_(std::move(answers_));
  }

  static Providers::Done<Value> expect(std::shared_ptr<Gathering> gathering, Key key) {
    ++gathering->expected_;
    return [gathering = std::move(gathering), key = std::move(key)](Value value) {
      const std::scoped_lock guard(gathering->mutex_);
      gathering->answers_.emplace(key, std::move(value));
    };
  }

 private:
  Then then_;
  std::size_t expected_ = 0;
  std::mutex mutex_;
  std::map<Key, Value> answers_;
};

Result<> diagnose_groups(Call& call, const control::State& state) {
  using Findings = Gathering<std::string, std::vector<Finding>>;
  const auto gathering = std::make_shared<Findings>(
      [asking = call.shared_from_this(), engines = control::diagnose_engines(state)](const auto& by_group) {
        Diagnosis diagnosis{.now = os::now(), .findings = engines};
        for (const auto& [group, findings] : by_group) {
          for (const Finding& finding : findings) diagnosis.findings.emplace_back(finding).subject = group;
        }
        asking->conclude(asking->reply(diagnosis));
      });
  for (const auto& [name, group] : state.configuration.groups) {
    if (group.spec.is_rented())
      call.services.providers->diagnose(site_of(group.spec), group.spec, Findings::expect(gathering, name));
  }
  return {};
}

Result<> diagnose(Call& call) {
  if (!may(call.caller, Right::admin())) return call.reply(Diagnosis{.now = os::now()});
  return call.read(diagnose_groups);
}

using Listing = Answer<std::vector<Instance>>;

Result<> reply_with_audit(Call& call, control::Beliefs before, std::map<Site, Listing> listings) {
  return call.read(
      [before = std::move(before), listings = std::move(listings)](Call& call, const control::State& state) {
        const control::Beliefs after = control::beliefs_of(state);
        ListOf<AuditEntry> list;
        for (const auto& [site, listing] : listings)
          std::ranges::move(control::audit(site, listing, before, after), std::back_inserter(list.items));
        return call.reply(list);
      });
}

Result<> list_sites(Call& call, const control::State& state) {
  using Listings = Gathering<Site, Listing>;
  const auto gathering = std::make_shared<Listings>(
      [asking = call.shared_from_this(), before = control::beliefs_of(state)](auto listings) mutable {
        asking->conclude(reply_with_audit(*asking, std::move(before), std::move(listings)));
      });
  std::set<Site> sites;
  for (const auto& [site, sweep] : state.sweeps) sites.insert(site);
  // A group whose provider has never answered has no sweep yet, and must not pass for clean.
  for (const auto& [name, group] : state.configuration.groups) {
    if (group.spec.is_rented() && !group.spec.is_managed() && !state.groups.at(name).has_offers)
      sites.insert(site_of(group.spec));
  }
  for (const Site& site : sites) call.services.providers->list(site, Listings::expect(gathering, site));
  return {};
}

Result<> launch_trial(Call& call) {
  return call.write([](Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    const NodeId id = WEIR_TRY(controller.launch_trial(call.actor(), call.name));
    const NodeResource node = control::present(controller.state(), controller.state().nodes.at(id));
    return [node](Call& call, const control::State&) { return call.reply(node); };
  });
}

}  // namespace

void add_checkup_routes(Routes& routes) {
  routes.push_back({.method = "GET",
                    .path = native("/doctor"),
                    .gate = Gate::User,
                    .summary =
                        "Gives the server's time. For an admin it also tries each rented group's address, "
                        "agent, credentials and rights.",
                    .response = body_type<Diagnosis>("Diagnosis"),
                    .handle = diagnose});
  routes.push_back(
      {.method = "POST",
       .path = native("/nodegroups/{name}/trial"),
       .gate = Gate::Admin,
       .summary = "Rents one node, which takes no job and is given back once it is ready or has failed.",
       .response = body_type<NodeResource>("Node"),
       .handle = launch_trial});
  routes.push_back({.method = "GET",
                    .path = native("/cloud/audit"),
                    .gate = Gate::Admin,
                    .summary = "Lists each provider's instances afresh, and compares them with the nodes.",
                    .response = body_type<ListOf<AuditEntry>>("AuditList"),
                    .handle = [](Call& call) { return call.read(list_sites); }});
}

}  // namespace weir::api

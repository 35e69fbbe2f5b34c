#pragma once

#include <deque>

#include "providers/provider.hpp"
#include "sim/machine.hpp"
#include "sim/managed_groups.hpp"

namespace weir::sim {

/// A provider that behaves as clouds do: it refuses, fails, succeeds and says that it failed, shows new
/// instances late, takes time to terminate, and forgets what is long gone.
class Cloud final : public providers::Provider {
 public:
  /// How instances behave when nothing goes wrong by chance. It can be changed at any moment.
  struct Habits {
    Duration boots_in = 1min;
    /// The driver comes up this long after the agent.
    Duration gpus_appear_in{};
    /// For how long a hidden instance is hidden.
    Duration hides_for = 1min;
    /// By the name of a type, or the key of an offer.
    ByName<Refusal> refusals;
    /// The same, for launches that are accepted and then fail.
    ByName<Refusal> late_refusals;
    /// With any, each offer is made once in each.
    std::vector<std::string> zones;
    /// What it quotes, by the key of an offer.
    ByName<Money> prices;
    /// When reserved capacity is taken back.
    std::optional<Time> reservations_close_at;
  };

  struct Server {
    Instance instance;
    LaunchRequest request;
    Time visible_at;
    std::unique_ptr<Machine> machine;
    std::optional<Time> releases_at;
  };

  Cloud(Stage& stage, Dial dial, Engine& engine)
      : managed(stage, engine), stage_(stage), dial_(std::move(dial)) {}

  Habits habits;
  ManagedGroups managed;

  std::vector<Finding> diagnose(const NodeGroupSpec& group) override;
  Answer<std::vector<Offer>> offers(const NodeGroupSpec& group) override;
  Answer<Instance> create(const LaunchRequest& request, const providers::JoinDetails& join) override;
  Answer<std::optional<Instance>> terminate(const std::string& instance_id) override;
  Answer<std::optional<Instance>> status(const std::string& instance_id) override;
  Answer<> renew(const std::string& instance_id, Time until) override;
  Answer<ManagedGroup> resize(const effect::ResizeGroup& wanted) override;
  Answer<std::vector<Instance>> list() override;

  /// Takes an instance away without notice, as with spot capacity.
  void reclaim(Server& server);
  /// The same after a notice, and saying why.
  void interrupt(Server& server, Duration notice);

  /// Ends the hiding of every instance that there is.
  void reveal();

  /// Every single instance that there ever was, and those that still cost money.
  const std::deque<Server>& servers() const { return servers_; }
  std::vector<Server*> billed();
  int create_calls() const { return create_calls_; }

 private:
  /// Fails a call before it has any effect.
  Answer<> reach();
  /// Fails a call after it has had its effect.
  template <class T>
  Answer<T> answer(T value);

  Server& start_server(const LaunchRequest& request);
  void release_at(Server& server, Time time);
  bool is_visible(const Server& server) const;
  Server* find_visible(std::string_view instance_id);

  Stage& stage_;
  Dial dial_;
  std::deque<Server> servers_;
  int create_calls_ = 0;
};

}  // namespace weir::sim

#pragma once

#include <atomic>
#include <mutex>

#include "api/providers.hpp"
#include "os/workers.hpp"
#include "server/entrance.hpp"

namespace weir::server {

/// The providers, one for each site that has been asked about. Each has threads of its own, so a cloud that
/// has gone silent holds up no other's calls. For any thread, and no method waits for a provider.
class Sites final : public api::Providers {
 public:
  struct Options {
    std::string installation;
    std::string state_dir;
    std::function<Result<>()> check_lead;
  };

  /// `entrance` must outlive it.
  Sites(const Entrance& entrance, Options options) : entrance_(entrance), options_(std::move(options)) {}
  /// Waits for the calls that are under way, and drops the others.
  ~Sites() override { is_closing_ = true; }

  void perform(effect::ToProvider effect, Done<Observation> done);

  Result<std::string> agent_program(Architecture architecture) const override;
  void diagnose(const Site& site, NodeGroupSpec group, Done<std::vector<Finding>> done) override;
  void list(const Site& site, Done<Answer<std::vector<Instance>>> done) override;

 private:
  struct Line {
    explicit Line(std::unique_ptr<providers::Provider> provider);

    std::unique_ptr<providers::Provider> provider;
    os::Workers callers;
  };

  void call(const Site& site, std::move_only_function<void(providers::Provider&)> task);
  std::unique_ptr<providers::Provider> provider_for(const Site& site) const;
  Answer<std::vector<Offer>> offers(providers::Provider& provider, const NodeGroupSpec& group) const;

  const Entrance& entrance_;
  const Options options_;
  std::atomic<bool> is_closing_ = false;
  std::mutex mutex_;
  std::map<Site, Line> lines_;
};

}  // namespace weir::server

// Lets tests in Python call the providers: one line of JSON in, one out.
//
// Usage: provider_driver INSTALLATION PATIENCE STATE_DIR WEIR

#include <iostream>

#include "manifest/codec.hpp"
#include "model/text.hpp"
#include "providers/clouds.hpp"
#include "providers/local/local_provider.hpp"

namespace weir::providers {
namespace {

/// Each call takes the members that it needs.
struct Command {
  std::string call;
  std::optional<NodeGroupSpec> group;
  Site site;
  LaunchRequest request;
  std::string join_token;
  std::string user_data;
  std::string id;
  Time until;

  static void describe(auto& field) {
    field("call", &Command::call);
    field("group", &Command::group);
    field("site", &Command::site);
    field("request", &Command::request);
    field("joinToken", &Command::join_token);
    field("userData", &Command::user_data);
    field("id", &Command::id);
    field("until", &Command::until);
  }
};

using manifest::to_json;

std::string to_json(const Instance& instance) {
  constexpr auto kStates = words("running", "stopped", "terminating", "terminated");
  return fmt::format(
      R"({{"id":{},"token":{},"state":"{}","launchedAt":{},"terminatedAt":{},"zone":{},"privateIp":{},)"
      R"("publicIp":{},"reason":{},"refusal":{},"wasReclaimed":{}}})",
      to_json(instance.id), to_json(instance.token), kStates.at(std::to_underlying(instance.state)),
      to_json(instance.launched_at), to_json(instance.terminated_at), to_json(instance.zone),
      to_json(instance.private_ip), to_json(instance.public_ip), to_json(instance.reason),
      to_json(instance.refusal), instance.was_reclaimed);
}

std::string to_json(const std::optional<Instance>& instance) {
  return instance ? to_json(*instance) : "null";
}

std::string to_json(const std::vector<Instance>& instances) {
  std::vector<std::string> items;
  for (const Instance& instance : instances) items.push_back(to_json(instance));
  return fmt::format("[{}]", join(items, ","));
}

template <class T>
std::string reply(const Answer<T>& answer) {
  if (!answer) {
    const ProviderError& error = answer.error();
    return fmt::format(R"({{"error":{{"refusal":{},"message":{},"is_final":{}}}}})", to_json(error.refusal),
                       to_json(error.message), error.is_final);
  }
  if constexpr (std::is_void_v<T>) {
    return R"({"value":null})";
  } else {
    return fmt::format(R"({{"value":{}}})", to_json(*answer));
  }
}

/// Like the server, it keeps one provider for each site.
class Driver {
 public:
  Driver(std::string installation, Duration patience, LocalOptions local)
      : installation_(std::move(installation)), patience_(patience), local_(std::move(local)) {}

  Result<std::string> run(std::string_view line) {
    Command command = WEIR_TRY(manifest::decode<Command>(
        "command", WEIR_TRY(manifest::read_json("command", line)), manifest::Reading::Strict));
    if (command.group) {
      WEIR_TRY(complete(*command.group));
      Provider& provider = at(site_of(*command.group));
      if (command.call == "offers") return reply(provider.offers(*command.group));
      return reply(Answer<std::vector<Finding>>(provider.diagnose(*command.group)));
    }
    if (command.call == "create") {
      const JoinDetails join{"http://127.0.0.1:1", command.join_token, command.user_data};
      return reply(at(command.request.site()).create(command.request, join));
    }
    Provider& provider = at(command.site);
    if (command.call == "terminate") return reply(provider.terminate(command.id));
    if (command.call == "status") return reply(provider.status(command.id));
    if (command.call == "renew") return reply(provider.renew(command.id, command.until));
    return reply(provider.list());
  }

 private:
  Provider& at(const Site& site) {
    std::unique_ptr<Provider>& provider = providers_[site];
    if (!provider)
      provider =
          is_cloud(site.provider) ? cloud_provider(site, installation_, patience_) : local_provider(local_);
    return *provider;
  }

  std::string installation_;
  Duration patience_;
  LocalOptions local_;
  std::map<Site, std::unique_ptr<Provider>> providers_;
};

}  // namespace
}  // namespace weir::providers

int main(int count, char** arguments) {
  using namespace weir;
  ensure(count == 5, "the driver has four arguments");
  providers::Driver driver(arguments[1], parse<Duration>(arguments[2]).value(),
                           {.state_dir = arguments[3], .program = arguments[4]});
  for (std::string line; std::getline(std::cin, line);) {
    const Result<std::string> reply = driver.run(line);
    std::cout << (reply ? *reply
                        : fmt::format(R"({{"invalid":{}}})",
                                      manifest::to_json(reply.error().field + ": " + reply.error().message)))
              << '\n'
              << std::flush;
  }
}

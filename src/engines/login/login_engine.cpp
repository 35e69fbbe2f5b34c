#include "engines/login/login_engine.hpp"

#include <set>

#include "engines/login/visit.hpp"
#include "model/text.hpp"

namespace weir::engines::login {
namespace {

class LoginEngine final : public Engine {
 public:
  LoginEngine(Context context, std::unique_ptr<Dialect> dialect)
      : context_(std::move(context)), dialect_(std::move(dialect)) {}

  engine::Reply run(const engine::Round& round) override {
    engine::Reply reply;
    if (round.wants_survey && !add_survey(reply)) return reply;
    // The server before may have left files, which hold secrets.
    if (reply.survey && std::exchange(is_new_, false) && context_.settings.login()->account_prefix.empty())
      busy_accounts_.insert(context_.settings.login()->shared_account ? "" : reply.survey->account);
    std::vector<std::string> troubles;
    for (const auto& [account, entries] : by_account(round)) {
      const Result<> visited = visit(account, entries, reply);
      if (visited) continue;
      // One account's trouble is no outage, and an outage is not worth a timeout for each account.
      if (!reply.survey && !add_survey(reply)) return reply;
      troubles.push_back(
          fmt::format("{}{}{}", account, account.empty() ? "" : ": ", visited.error().message));
      for (const engine::Entry* entry : entries) {
        if (entry->order)
          reply.reports.push_back({.attempt = entry->attempt, .message = visited.error().message});
      }
    }
    reply.warning = join(troubles, "; ");
    std::erase_if(memory_.doubts, [&](const auto& doubt) {
      return !std::ranges::binary_search(round.entries, doubt.first, {}, &engine::Entry::attempt);
    });
    return reply;
  }

 private:
  using Entries = std::vector<const engine::Entry*>;

  /// With those that had entries before, and so have files to be removed.
  std::map<std::string, Entries> by_account(const engine::Round& round) {
    std::map<std::string, Entries> accounts;
    for (const std::string& account : std::exchange(busy_accounts_, {})) accounts[account];
    for (const engine::Entry& entry : round.entries) {
      const std::string account = context_.settings.login()->shared_account ? "" : entry.account;
      accounts[account].push_back(&entry);
      busy_accounts_.insert(account);
    }
    return accounts;
  }

  Result<> visit(const std::string& account, const Entries& entries, engine::Reply& reply) {
    Visit visit(context_, *dialect_, account, memory_);
    std::ranges::move(WEIR_TRY(visit.run(entries)), std::back_inserter(reply.reports));
    if (visit.has_more()) context_.stir();
    return {};
  }

  bool add_survey(engine::Reply& reply) const {
    Result<engine::Survey> surveyed = survey();
    if (!surveyed) {
      reply.error = std::move(surveyed.error().message);
      return false;
    }
    reply.survey = *std::move(surveyed);
    return true;
  }

  Result<engine::Survey> survey() const {
    // Where the directory is the same for all jobs, a wrong one so shows before the first.
    Script script = context_.settings.login()->account_prefix.empty() ? script_in_spool(context_) : Script();
    script.require("account", "id -un");
    script.require("survey", dialect_->survey_command());
    auto outputs = WEIR_TRY(script.run(context_.settings.login()->command_prefix, context_.settings.timeout));
    engine::Survey survey = WEIR_TRY(dialect_->read_survey(outputs["survey"].text));
    survey.account = trim(outputs["account"].text);
    return survey;
  }

  const Context context_;
  const std::unique_ptr<Dialect> dialect_;
  std::set<std::string> busy_accounts_;
  Memory memory_;
  bool is_new_ = true;
};

}  // namespace

std::unique_ptr<Engine> connect(Context context, std::unique_ptr<Dialect> dialect) {
  return std::make_unique<LoginEngine>(std::move(context), std::move(dialect));
}

}  // namespace weir::engines::login

#pragma once

// One account's part of a round: one login to look, and one more if there is anything to do.

#include "engines/login/dialect.hpp"
#include "engines/login/shell.hpp"
#include "engines/login/spool.hpp"

namespace weir::engines::login {

/// By attempt: since when, on the steady clock, it has seemed to be over without saying how.
using Doubts = std::map<AttemptId, Duration>;

class Visit {
 public:
  /// `account` is empty for the shared one.
  Visit(const Context& context, const Dialect& dialect, std::string account, Doubts& doubts)
      : context_(context), dialect_(dialect), account_(std::move(account)), doubts_(doubts) {}

  /// Whatever else the account has of the pool's is removed. Call once.
  Result<std::vector<engine::Report>> run(std::span<const engine::Entry* const> entries);

  /// Whether it has left output to be fetched by the next.
  bool has_more() const { return has_more_; }

 private:
  /// What is known of one entry.
  struct Case {
    const engine::Entry& entry;
    std::string name;
    Traces traces;
    /// A lost reply can leave two.
    std::vector<Listed> copies;
    bool has_whole_logs = true;

    /// The copy that has the claim or, if none has, the likeliest to.
    const Listed* job() const;
    bool has_run() const { return traces.claim && !traces.is_withdrawn(); }
    bool is_over() const { return job() == nullptr || job()->is_over; }
  };

  /// A part of a log, and where it goes.
  struct Fetch {
    Case* owner;
    AttemptId rank;
    std::int64_t offset;
    std::int64_t length;
    std::string note;
  };

  Script begin_script() const;
  Result<std::map<std::string, Output>> run(const Script& script) const;
  Result<> look(std::span<const engine::Entry* const> entries);

  void plan_stops(const Case& each);
  Result<> plan_fetches(Case& each);
  void plan_submit(const Case& each);
  void plan_history();

  void take_history();
  Result<> store_logs();
  std::optional<engine::Report> report_on(const Case& each);
  std::optional<engine::Report> report_on_unclaimed(const Case& each) const;

  const Context& context_;
  const Dialect& dialect_;
  const std::string account_;
  Doubts& doubts_;

  std::map<AttemptId, Case> cases_;
  Script script_ = begin_script();
  bool has_work_ = false;
  std::vector<Fetch> fetches_;
  std::int64_t bytes_to_fetch_ = 0;
  bool has_more_ = false;
  std::map<std::string, Output> outputs_;
};

}  // namespace weir::engines::login

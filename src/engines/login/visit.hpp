#pragma once

// One account's part of a round: one login to look, and one more if there is anything to do.

#include "auth/crypto.hpp"
#include "engines/login/dialect.hpp"
#include "engines/login/shell.hpp"
#include "engines/login/spool.hpp"

namespace weir::engines::login {

/// What visits learn for later ones.
struct Memory {
  /// By attempt: since when, on the steady clock, it has seemed to be over, while the engine or its files do
  /// not say so.
  std::map<AttemptId, Duration> doubts;
  /// Until one has failed: sites can turn them off.
  bool tries_arrays = true;
};

class Visit {
 public:
  /// `account` is empty for the shared one.
  Visit(const Context& context, const Dialect& dialect, std::string account, Memory& memory)
      : context_(context), dialect_(dialect), account_(std::move(account)), memory_(memory) {}

  /// Whatever else the account has of the pool's is removed. Call once.
  Result<std::vector<engine::Report>> run(std::span<const engine::Entry* const> entries);

  /// Whether it has left output to be fetched by the next.
  bool has_more() const { return has_more_; }

 private:
  enum class Standing : std::uint8_t {
    Unsent,     ///< The engine shows no trace of it, and never has.
    Queued,     ///< The engine has it, and its script has not begun.
    Vanished,   ///< The engine is done with it, and its script never began.
    Claimed,    ///< Its script has begun.
    Withdrawn,  ///< Weir has the claim.
    Orphaned,   ///< Its files have been removed, so whether it has run cannot be told.
  };

  /// What is known of one entry.
  struct Case {
    const engine::Entry& entry;
    std::string name;
    Traces traces;
    /// A lost reply can leave two.
    std::vector<Listed> copies;
    bool has_whole_logs = true;
    /// The key of the output of its submission, and its place in that if it is an array's.
    std::string submission;
    std::optional<int> element;

    Standing standing() const;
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

  Result<std::map<std::string, Output>> run(const Script& script) const;
  Result<> look(std::span<const engine::Entry* const> entries);

  void plan(std::string_view command);
  void plan_stops(const Case& each);
  void plan_stops_of_claimed(const Case& each);
  void plan_fence(const Case& each);
  Result<> plan_fetches(Case& each);
  void plan_submits();
  /// Several are the elements of one array.
  void plan_submit(std::span<Case* const> cases);
  void plan_history();

  void take_history();
  Result<> store_logs();
  std::optional<engine::Report> report_on(const Case& each);
  engine::Report report_on_claimed(const Case& each);
  engine::Report report_on_submission(const Case& each, const Output& output);
  static engine::Report report_on_fenced(const Case& each);
  /// Whether it has seemed to be over for this long.
  bool has_waited(const Case& each, Duration patience);

  const Context& context_;
  const Dialect& dialect_;
  const std::string account_;
  Memory& memory_;

  /// What this visit's look has left in the directory. A script of an earlier one that is still under way
  /// finds another there, and submits no more: it could bring back an attempt that is over and forgotten.
  const std::string token_ = auth::random_hex(8);
  std::map<AttemptId, Case> cases_;
  Script script_ = script_in_spool(context_);
  bool has_work_ = false;
  std::vector<Fetch> fetches_;
  std::int64_t bytes_to_fetch_ = 0;
  bool has_more_ = false;
  std::map<std::string, Output> outputs_;
};

}  // namespace weir::engines::login

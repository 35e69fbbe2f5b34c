#pragma once

#include "model/resource.hpp"
#include "model/time.hpp"

namespace weir {

/// The actor of what Weir does by itself. No user can have this name.
inline constexpr std::string_view kSystemActor = "(weir)";

/// A record of one change. Events never change.
struct Event {
  static constexpr std::string_view kKind = "Event";
  static constexpr bool kPrintsEmptyFields = true;

  Time time;
  std::string actor;
  std::string action;
  std::string kind;
  std::string name;
  std::string workspace;
  std::string message;

  static void describe(auto& field) {
    field("time", &Event::time, "When it happened.");
    field("actor", &Event::actor, "The user who did it, or (weir).");
    field("action", &Event::action, "What happened, in one word, such as submitted or drained.");
    field("kind", &Event::kind, "The kind of what it happened to.");
    field("name", &Event::name, "The name of what it happened to.");
    field("workspace", &Event::workspace, "Whose members see this event. If empty, only admins do.");
    field("message", &Event::message, "The details.");
  }
};

struct NoStatus {
  static void describe(auto& /*field*/) {}
};

/// Named by its number, which rises with time.
using EventResource = Resource<Event, NoStatus>;

}  // namespace weir

#include "sim/link.hpp"

namespace weir::sim {

void Link::send(End to, const protocol::Frame& frame) {
  if (!is_open_) return;
  if (stage_.dice.percent(stage_.faults.lost_message)) {
    cut();
    return;
  }
  deliver(to, frame);
  std::vector<protocol::Frame>& heard = side(to).heard;
  heard.push_back(frame);
  if (stage_.dice.percent(stage_.faults.repeated_message)) deliver(to, stage_.dice.one_of(heard));
}

void Link::deliver(End to, protocol::Frame frame) {
  const bool is_late = stage_.dice.percent(stage_.faults.late_message);
  Time& arrival = side(to).busy_until;
  arrival = std::max(arrival,
                     stage_.now() + (is_late ? stage_.dice.between(1s, 40s) : stage_.dice.between(1ms, 5ms)));
  stage_.timeline.at(arrival, [self = shared_from_this(), to, frame = std::move(frame)] {
    const Side& receiver = self->side(to);
    if (!receiver.knows_closed && !receiver.listener.life.expired()) receiver.listener.on_frame(frame);
  });
}

void Link::close() {
  if (!std::exchange(is_open_, false)) return;
  for (const End end : {End::Agent, End::Server})
    tell_closed(end, std::max(side(end).busy_until, stage_.now() + 1ms), 0ms);
}

void Link::cut() {
  if (!std::exchange(is_open_, false)) return;
  for (const End end : {End::Agent, End::Server}) {
    const Duration silence = stage_.dice.between(1ms, 20s);
    tell_closed(end, stage_.now() + silence, silence);
  }
}

void Link::tell_closed(End end, Time at, Duration silent_for) {
  stage_.timeline.at(at, [self = shared_from_this(), end, silent_for] {
    Side& told = self->side(end);
    told.knows_closed = true;
    if (!told.listener.life.expired()) told.listener.on_close(silent_for);
  });
}

}  // namespace weir::sim

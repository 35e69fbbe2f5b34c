#include "model/node.hpp"

namespace weir {

Result<> complete(NodeSpec& spec) {
  constexpr std::size_t kLongestReason = 1024;
  if (!spec.drained && !spec.drain_reason.empty())
    return fail_at("spec.drainReason", "only a drained node has one");
  return check_text(spec.drain_reason, kLongestReason, "spec.drainReason");
}

Shape Node::shape() const {
  Shape shape = registration ? registration->inventory.shape() : Shape{};
  if (launch) shape = launch->offer.shape_in(group);
  shape.labels = labels;
  shape.group = group;
  if (!launch) shape.instance_type = instance_type;
  return shape;
}

}  // namespace weir

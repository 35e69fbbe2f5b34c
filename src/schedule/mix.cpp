#include "schedule/mix.hpp"
namespace weir::schedule {
void Mix::note(const Demand&) {}
}

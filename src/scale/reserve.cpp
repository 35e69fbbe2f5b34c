#include "scale/reserve.hpp"

#include "model/gpu_models.hpp"

namespace weir::scale {
namespace {

constexpr int kMostSteps = 100'000;

struct Part {
  const Offer* offer;
  Money price;
  Capacity gives;
};

/// How many of the part it takes to give each of the figures that it has at all.
std::int64_t most_useful(const Capacity& lacking, const Capacity& gives) {
  const auto count = [](std::int64_t whole, std::int64_t each) {
    return each == 0 ? 0 : (whole + each - 1) / each;
  };
  return std::max({count(lacking.nodes, gives.nodes), count(lacking.tflops, gives.tflops),
                   count(lacking.gpu_memory.units(), gives.gpu_memory.units())});
}

Capacity times(const Capacity& each, int count) {
  return {.nodes = each.nodes * count,
          .tflops = each.tflops * count,
          .gpu_memory = each.gpu_memory.part(count, 1)};
}

class Search {
 public:
  Search(const Capacity& wanted, const Supply& supply) : wanted_(wanted) {
    for (const Offer& offer : supply.offers) {
      const Part part{.offer = &offer,
                      .price = supply.weighed_price(offer),
                      .gives = Capacity::of(offer.type.shape(), whole_gpus(offer.type.gpus.count), true)};
      const auto twin = std::ranges::find(parts_, part.gives, &Part::gives);
      if (twin == parts_.end())
        parts_.push_back(part);
      else if (part.price < twin->price)
        *twin = part;
    }
    std::ranges::stable_sort(parts_, {}, [&](const Part& part) {
      return static_cast<double>(part.price.units()) /
             (shortfall(wanted) - shortfall(wanted.beyond(part.gives)) + 1e-9);
    });
    counts_.resize(parts_.size());
    best_ = {shortfall(wanted), Money()};
    extend(0, wanted, Money(), supply.headroom);
  }

  std::vector<Offer> offers() const {
    std::vector<Offer> offers;
    for (std::size_t index = 0; index < best_counts_.size(); ++index)
      offers.insert(offers.end(), best_counts_[index], *parts_[index].offer);
    return offers;
  }

 private:
  /// The parts of each wanted figure that are still lacking, added up.
  double shortfall(const Capacity& lacking) const {
    const auto part = [](std::int64_t left, std::int64_t whole) {
      return whole == 0 ? 0 : static_cast<double>(left) / static_cast<double>(whole);
    };
    return part(lacking.nodes, wanted_.nodes) + part(lacking.tflops, wanted_.tflops) +
           part(lacking.gpu_memory.units(), wanted_.gpu_memory.units());
  }

  // NOLINTNEXTLINE(misc-no-recursion): it goes as deep as the group has types.
  void extend(std::size_t index, const Capacity& lacking, Money price, int headroom) {
    if (const std::pair outcome(shortfall(lacking), price); outcome < best_) {
      best_ = outcome;
      best_counts_ = counts_;
    }
    if (index == parts_.size() || (best_.first == 0 && price >= best_.second)) return;
    const Part& part = parts_[index];
    const auto most = static_cast<int>(std::min<std::int64_t>(most_useful(lacking, part.gives), headroom));
    for (int count = most; count >= 0 && ++steps_ < kMostSteps; --count) {
      counts_[index] = count;
      extend(index + 1, lacking.beyond(times(part.gives, count)), price + part.price.part(count, 1),
             headroom - count);
    }
    counts_[index] = 0;
  }

  Capacity wanted_;
  std::vector<Part> parts_;
  std::vector<int> counts_;
  std::vector<int> best_counts_;
  std::pair<double, Money> best_;
  int steps_ = 0;
};

}  // namespace

Capacity Capacity::of(const Shape& shape, GpuAmount free, bool is_empty) {
  const GpuModel model = find_gpu_model(shape.gpus.model).value_or(GpuModel{});
  return {.nodes = is_empty ? 1 : 0,
          .tflops = model.tflops * free.units() / kWholeGpu.units(),
          .gpu_memory = model.memory.part(free.units(), kWholeGpu.units())};
}

Capacity& Capacity::operator+=(const Capacity& other) {
  nodes += other.nodes;
  tflops += other.tflops;
  gpu_memory += other.gpu_memory;
  return *this;
}

Capacity Capacity::beyond(const Capacity& other) const {
  return {.nodes = std::max(nodes - other.nodes, 0),
          .tflops = std::max<std::int64_t>(tflops - other.tflops, 0),
          .gpu_memory = std::max(gpu_memory - other.gpu_memory, Bytes())};
}

std::vector<Offer> plan_reserve(const Capacity& lacking, const Supply& supply) {
  return lacking == Capacity{} ? std::vector<Offer>() : Search(lacking, supply).offers();
}

}  // namespace weir::scale

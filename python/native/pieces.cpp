// The steps of the paper's method, on arrays.
#include "core/threads.h"
#include "method/evaluation/sweep.h"
#include "method/metrics.h"
#include "method/split.h"
#include "native.h"

namespace mvtta::python {
namespace {

Names numbers_as_names(Index count) {
  Names names;
  for (const Index number : numbers_below(count)) names.push_back(std::to_string(number));
  return names;
}

// `images` [samples, views] has the number of each image, or kNone.
void make_sample_set(SampleSet* set, const In<Index, 2>& images, const In<Index, 1>& labels,
                     const In<Index, 1>& groups, Index classes) {
  const Index views = images.shape(1);
  new (set) SampleSet{numbers_as_names(classes), numbers_as_names(views),
                      numbers_as_names(std::ranges::max(values_of(groups)) + 1)};
  for (std::size_t i = 0; i < images.shape(0); ++i) {
    const auto row = values_of(images).subspan(i * views, views);
    set->samples.push_back({std::to_string(i), labels(i), groups(i), {row.begin(), row.end()}});
  }
}

// For each metric, the name that the package gives to what it needs besides the logits.
std::vector<std::pair<std::string, std::string>> metric_table() {
  const std::map<Needs, std::string> names = {{Needs::kNothing, ""},
                                              {Needs::kLastInput, "last_input"},
                                              {Needs::kDropoutPasses, "dropout_passes"},
                                              {Needs::kNudgedLogits, "nudged_logits"}};
  std::vector<std::pair<std::string, std::string>> table;
  for (const Metric& metric : metrics()) table.emplace_back(metric.name, names.at(metric.needs));
  return table;
}

std::span<const double> row_of(const In<double, 2>& array, Index row) {
  return values_of(array).subspan(row * array.shape(1), array.shape(1));
}

nb::object measure(const std::string& name, const In<double, 2>& logits,
                   const In<double, 2>& needed) {
  const Metric& metric = *find_metric(name);
  std::vector<double> values(logits.shape(0));
  without_gil([&] {
    parallel_for(std::ssize(values), [&](Index i) {
      values[i] = metric.uncertainty(row_of(logits, i), row_of(needed, i));
    });
  });
  return to_numpy(std::move(values), {logits.shape(0)});
}

Gate gate_of(const Votes& votes, double tau) {
  Gate gate;
  gate.metric = "given";
  gate.ranking = rank_views(votes);
  gate.tau = tau;
  return gate;
}

Outputs outputs_of(const SampleSet& set, const In<double, 2>& logits,
                   const In<double, 1>& uncertainty) {
  const auto copy = [](std::span<const double> all) { return std::vector(all.begin(), all.end()); };
  return {set,
          {static_cast<Index>(logits.shape(0)), set.class_count(), copy(values_of(logits))},
          {{"given", copy(values_of(uncertainty))}}};
}

// Each sample's belief [samples, classes], and the last view that was taken of it.
nb::tuple follow_gate(const SampleSet& set, const In<double, 2>& logits,
                      const In<double, 1>& uncertainty, const Votes& votes, double tau) {
  const std::size_t count = set.samples.size();
  std::vector<double> beliefs(count * set.class_count());
  std::vector<Index> last_views(count);
  without_gil([&] {
    const Gate gate = gate_of(votes, tau);
    const Outputs outputs = outputs_of(set, logits, uncertainty);
    parallel_for(count, [&](Index i) {
      replay(gate, outputs, i, [&](const Seen& seen) {
        std::ranges::copy(gate.belief(seen), beliefs.begin() + i * set.class_count());
        last_views[i] = seen.views.back();
      });
    });
  });
  return nb::make_tuple(to_numpy(std::move(beliefs), {count, set.classes.size()}),
                        to_numpy(std::move(last_views), {count}));
}

// All the points, and the most accurate.
std::pair<Sweep, SweepPoint> sweep(const SampleSet& set, const In<double, 2>& logits,
                                   const In<double, 1>& uncertainty, const Votes& votes) {
  const Sweep points =
      sweep_tau(gate_of(votes, 0), outputs_of(set, logits, uncertainty), all_samples(set));
  return {points, most_accurate(points)};
}

}  // namespace

void bind_pieces(nb::module_& module) {
  nb::class_<SampleSet>(module, "SampleSet").def("__init__", make_sample_set);
  nb::class_<SweepPoint>(module, "SweepPoint")
      .def_ro("tau", &SweepPoint::tau)
      .def_ro("accuracy", &SweepPoint::accuracy)
      .def_ro("mean_views", &SweepPoint::mean_views)
      .def_ro("random_accuracy", &SweepPoint::random_accuracy);
  module.def("metric_table", metric_table);
  module.def("measure", measure);
  module.def("count_votes", [](const SampleSet& set, const In<double, 1>& uncertainty) {
    return count_votes(set, all_samples(set), values_of(uncertainty));
  });
  module.def("rank_views", rank_views);
  module.def("follow_gate", follow_gate);
  module.def("sweep", sweep, WithoutGil());
}

}  // namespace mvtta::python

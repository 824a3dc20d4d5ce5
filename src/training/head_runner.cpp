#include "training/head_runner.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/lists.h"
#include "method/probability.h"

namespace mvtta {
namespace {

// Rows first .. first + batch - 1 as one matrix, with zeros where the rows run out.
std::vector<float> gather(const FeatureRows& rows, Index first, Index batch, Index width) {
  std::vector<float> matrix(batch * width, 0);
  for (Index i = 0; i < batch && first + i < std::ssize(rows); ++i) {
    const FeatureRow& row = rows[first + i];
    if (row.size() != width) fail("the head takes ", width, " features, not ", row.size());
    row.copy_to(std::span(matrix).subspan(i * width));
  }
  return matrix;
}

Graph head_training_graph(const Head& head, const TrainingSettings& settings) {
  Graph graph;
  append_head_training(graph, graph.input("features", {settings.batch, head.inputs()}), head,
                       settings);
  return graph;
}

Graph head_graph(const Head& head, Index batch) {
  Graph graph;
  const HeadValues values =
      append_head(graph, graph.input("features", {batch, head.inputs()}), head);
  graph.outputs = {{"logits", values.logits}, {"last_input", values.last_input}};
  return graph;
}

// A batch is one row, repeated for each pass.
Graph dropout_graph(const Head& head, Index passes, std::uint64_t seed) {
  Graph graph;
  const Value features = graph.input("features", {passes, head.inputs()});
  const Value step = graph.constant(Tensor::filled({1}, 0));
  graph.outputs["logits"] = append_head(graph, features, head, false, step, seed).logits;
  return graph;
}

}  // namespace

HeadTrainer::HeadTrainer(Backend& backend, const Head& initial, const TrainingSettings& settings)
    : Trainer(backend, head_training_graph(initial, settings), initial, settings) {}

double HeadTrainer::train_epoch(const FeatureRows& rows, const std::vector<Index>& labels) {
  return epoch(labels, feed(rows));
}

double HeadTrainer::train_step(const FeatureRows& rows, const std::vector<Index>& labels) {
  return step(numbers_below(std::ssize(rows)), labels, feed(rows));
}

Trainer::Feed HeadTrainer::feed(const FeatureRows& rows) const {
  return [this, &rows](Session& session, std::span<const Index> examples) {
    FeatureRows chosen;
    for (const Index example : examples) chosen.push_back(rows[example]);
    session.write("features", gather(chosen, 0, settings_.batch, initial_.inputs()));
  };
}

void HeadRunner::run(const FeatureRows& rows, const Sink& take) {
  const Index count = std::ssize(rows);
  const Index batch = std::clamp<Index>(count, 1, 64);
  if (!by_batch_.contains(batch)) by_batch_.try_emplace(batch, backend_, head_graph(head_, batch));
  Session& session = by_batch_.at(batch);

  for (Index first = 0; first < count; first += batch) {
    session.write("features", gather(rows, first, batch, head_.inputs()));
    session.run();
    const Tensor logits = session.read("logits");
    const Tensor last_input = session.read("last_input");
    for (Index i = 0; i < std::min(batch, count - first); ++i)
      take(logits.row(i), last_input.row(i));
  }
}

Matrix HeadRunner::logits(const FeatureRows& rows) {
  Matrix logits = {0, head_.classes()};
  run(rows, [&](std::span<const float> z, auto) { logits.append(widen(z)); });
  if (!std::ranges::all_of(logits.values, [](double z) { return std::isfinite(z); })) {
    fail("the network's logits are not finite: check the weights");
  }
  return logits;
}

void HeadRunner::run_with_dropout(const FeatureRows& rows, Index passes, std::uint64_t seed,
                                  const std::function<void(std::span<const float>)>& take) {
  const std::pair key(passes, seed);
  if (!by_passes_and_seed_.contains(key)) {
    by_passes_and_seed_.try_emplace(key, backend_, dropout_graph(head_, passes, seed));
  }
  Session& session = by_passes_and_seed_.at(key);
  for (const FeatureRow& row : rows) {
    session.write("features", gather(FeatureRows(passes, row), 0, passes, head_.inputs()));
    session.run();
    take(session.read("logits").values());
  }
}

}  // namespace mvtta

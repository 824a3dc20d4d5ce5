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

Graph dropout_graph(const Head& head, Index batch, Index passes, std::uint64_t seed) {
  Graph graph;
  const std::vector<Value> logits = append_dropout_passes(
      graph, graph.input("features", {batch, head.inputs()}), head, passes, seed);
  for (Index pass = 0; pass < passes; ++pass) graph.outputs[concat("pass ", pass)] = logits[pass];
  return graph;
}

Index batch_for(const FeatureRows& rows) { return std::clamp<Index>(std::ssize(rows), 1, 64); }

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
  const Index batch = batch_for(rows);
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
  const Index count = std::ssize(rows);
  const Index batch = batch_for(rows);
  const std::tuple key(batch, passes, seed);
  if (!with_dropout_.contains(key))
    with_dropout_.try_emplace(key, backend_, dropout_graph(head_, batch, passes, seed));
  Session& session = with_dropout_.at(key);

  for (Index first = 0; first < count; first += batch) {
    session.write("features", gather(rows, first, batch, head_.inputs()));
    session.run();
    std::vector<std::vector<float>> by_row(std::min(batch, count - first));
    for (Index pass = 0; pass < passes; ++pass) {
      const Tensor logits = session.read(concat("pass ", pass));
      for (Index i = 0; i < std::ssize(by_row); ++i) append(by_row[i], logits.row(i));
    }
    for (const std::vector<float>& logits : by_row) take(logits);
  }
}

}  // namespace mvtta

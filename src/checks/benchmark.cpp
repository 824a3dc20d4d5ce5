#include "checks/benchmark.h"

#include <algorithm>

#include "core/random.h"
#include "core/stopwatch.h"
#include "training/head_runner.h"

namespace mvtta {
namespace {

constexpr int kWarmUps = 3;  // the CPU back end prepares some weights as late as the third run

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

// The median, since the odd run that the system interrupts would pull a mean up.
double median_seconds(double budget, const std::function<void()>& action) {
  for (int i = 0; i < kWarmUps; ++i) action();
  std::vector<double> times;
  for (const Stopwatch total; times.size() < 3 || total.seconds() < budget;) {
    const Stopwatch stopwatch;
    action();
    times.push_back(stopwatch.seconds());
  }
  return median(times);
}

// A product does one multiplication and one addition for each weight and each row of the result.
// Other ops do so little in comparison that they count as 0.
double count_operations(const Graph& graph, const Node& node) {
  const auto input = [&](Index slot) -> const Node& { return graph[node.inputs[slot]]; };
  if (node.is<op::Conv>() || node.is<op::Linear>()) return 2.0 * node.rows() * input(1).size();
  if (node.is<op::ConvInputGradient>() || node.is<op::LinearInputGradient>()) {
    return 2.0 * input(0).rows() * input(1).size();
  }
  // Attention is two products over all tokens, and its gradient four.
  if (node.is<op::Attention>()) return 4.0 * node.size() * input(0).shape[1];
  if (node.is<op::AttentionGradient>()) return 8.0 * input(1).size() * node.shape[1];
  return 0;
}

// Times whole runs, and each node within them where the back end can tell.
Timing time_graph(Backend& backend, Graph unoptimized, const std::string& output,
                  const Tensor& images, Effort effort) {
  Session session(backend, std::move(unoptimized));
  const Graph& graph = session.graph();
  std::vector<std::vector<double>> node_times(graph.size());
  const double batch = images.shape()[0];
  const bool on_gpu = backend.name().starts_with("cuda");
  session.write("image", images.values());
  const auto pass = [&] {
    if (!on_gpu) session.write("image", images.values());
    session.run();
    session.read(output);
  };
  const auto pass_by_nodes = [&] {
    pass();
    const std::vector<double> seconds = session.node_seconds();
    for (Value v = 0; v < std::ssize(seconds); ++v) node_times[v].push_back(seconds[v]);
  };
  Timing timing{.seconds = median_seconds(effort.seconds, pass) / batch};
  if (effort.layers) median_seconds(effort.seconds, pass_by_nodes);
  for (Value value = 0; value < graph.size(); ++value) {
    const Node& node = graph[value];
    const double operations = count_operations(graph, node) / batch;
    timing.operations += operations;
    if (node.is_source() || node_times[value].empty()) continue;
    timing.layers.push_back(
        {node.name, op_name(node.op), node.shape, median(node_times[value]) / batch, operations});
  }
  return timing;
}

}  // namespace

Timing time_forward(Backend& backend, const Weights& weights, const Tensor& images, Effort effort) {
  return time_graph(backend, feature_graph(weights, images.shape()[0], Start::kImage), "features",
                    images, effort);
}

Timing time_odin(Backend& backend, const Weights& weights, const Tensor& images, Effort effort) {
  const Head head = paper_head(feature_count(weights), 10, 0);
  return time_graph(
      backend,
      odin_graph(weights, head, images.shape()[0], Start::kImage, {}, backend.gradient_scale()),
      "logits", images, effort);
}

double time_head_step(Backend& backend, Index features, double budget) {
  const TrainingSettings settings;
  HeadTrainer trainer(backend, paper_head(features, 10, 0), settings);
  Random random(0);
  const Tensor values = random.tensor({20 * settings.batch, features}, -1, 1);
  FeatureRows rows;
  std::vector<Index> labels;
  for (Index i = 0; i < values.shape()[0]; ++i) {
    rows.push_back(values.row(i));
    labels.push_back(random.below(10));
  }
  return median_seconds(budget, [&] { trainer.train_epoch(rows, labels); }) / 20;
}

}  // namespace mvtta

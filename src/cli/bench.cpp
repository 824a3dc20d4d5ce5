// `mvtta bench`: the time of a forward pass, of ODIN and of a step of training.
#include <cstdio>

#include "backends/cpu/cpu_backend.h"
#include "checks/benchmark.h"
#include "cli/command.h"
#include "core/progress.h"
#include "core/random.h"
#include "core/threads.h"
#include "jobs/workspace.h"

namespace mvtta::cli {
namespace {

// The given pictures in turn, or noise if there are none.
Tensor normalized_images(const std::vector<std::string>& paths, const Weights& weights,
                         Index batch) {
  const Shape shape = {batch, weights.image_size(), weights.image_size(), 3};
  if (paths.empty()) return Random(0).tensor(shape, -2, 2);
  std::vector<float> values;
  for (Index i = 0; i < batch; ++i) {
    const Image image = load_image(paths[i % paths.size()], {.size = weights.image_size()});
    for (const float byte : image.pixels) {
      const Index channel = std::ssize(values) % 3;
      values.push_back((byte / 255 - weights.mean[channel]) / weights.deviation[channel]);
    }
  }
  return {shape, std::move(values)};
}

void print_layers(const Timing& timing) {
  std::printf("%8s %6s %8s  %-22s %-20s %s\n", "ms", "share", "GFLOP/s", "op", "result", "layer");
  for (const LayerTiming& layer : timing.layers) {
    std::printf("%8.3f %5.1f%% %8.0f  %-22s %-20s %s\n", layer.seconds * 1e3,
                100 * layer.seconds / timing.seconds, layer.operations / layer.seconds / 1e9,
                layer.op.c_str(), to_string(layer.shape).c_str(), layer.name.c_str());
  }
}

Names paths;
std::string only;
double seconds = 2;
bool seeded = false;
bool layers = false;

using Figures = std::vector<std::pair<std::string, double>>;

bool wanted(const std::string& part) { return only.empty() || only == part; }

void add_timing(Figures& figures, const std::string& part, const Timing& timing) {
  if (layers && !json) print_layers(timing);
  figures.emplace_back(part + "_ms", timing.seconds * 1e3);
  figures.emplace_back(part + "_gflops", timing.operations / timing.seconds / 1e9);
}

void print_figures(const std::string& backbone, const std::string& backend,
                   const Figures& figures) {
  std::printf(
      json ? R"({"backbone": "%s", "backend": "%s")" : "%s on %s; forward and ODIN are per image",
      backbone.c_str(), backend.c_str());
  for (const auto& [name, value] : figures)
    std::printf(json ? R"(, "%s": %.5g)" : "\n  %-15s %.5g", name.c_str(), value);
  std::puts(json ? "}" : "");
}

int bench() {
  warn_of_no_effect(layers && json, "--layers", "with --json");
  warn_of_no_effect(seeded && !given.weights.empty(), "--weights", "with --seeded");
  const std::unique_ptr<Backend> backend = open_device(given);
  const Weights weights =
      seeded ? seeded_weights(named_backbone(given).value_or(kBackbones[0]), false, 0)
             : load_checkpoint(given);
  const Index batch = given.batch > 0 ? given.batch : backend->preferred_batch();
  const Tensor images = normalized_images(paths, weights, batch);

  const Effort effort = {seconds, layers && !json};
  Figures figures = {{"batch", batch}, {"threads", thread_count()}};
  if (wanted("forward"))
    add_timing(figures, "forward", time_forward(*backend, weights, images, effort));
  if (wanted("odin")) add_timing(figures, "odin", time_odin(*backend, weights, images, effort));
  if (wanted("head"))
    figures.emplace_back("head_step_ms",
                         1e3 * time_head_step(*backend, feature_count(weights), seconds));
  if (backend->name().starts_with("cpu"))
    figures.emplace_back("peak_gflops", cpu_peak_flops() / 1e9);
  print_figures(weights.backbone(), backend->name(), figures);
  return 0;
}

}  // namespace

Command bench_command() {
  const Options own = {{"IMAGE", &paths, "Pictures to run; by default noise"},
                       {"--only", &only, "Time one part alone", {"forward", "odin", "head"}},
                       {"--seconds", &seconds, "How long to time each part", {}, 0, 3600},
                       {"--seeded", &seeded, "Use random weights, which need no download"},
                       {"--layers", &layers, "Show where the time goes"}};
  return {"bench", "Time a back end on this machine",
          "mvtta bench --backbone vgg16 --batch 8 --layers", with_shared(own, "--json <network>"),
          bench};
}

}  // namespace mvtta::cli

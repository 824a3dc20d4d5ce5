#include "checks/inspect.h"

#include <algorithm>
#include <optional>

#include "checks/compare.h"
#include "core/progress.h"
#include "core/threads.h"
#include "features/measurements.h"
#include "features/network.h"
#include "formats/npy.h"
#include "formats/output_folder.h"
#include "images/image_file.h"
#include "method/metrics.h"
#include "runtime/session.h"

namespace mvtta {
namespace {

// A module that only holds others, such as "layer1", gives what the last of them gives.
Graph with_containers(Graph graph) {
  std::map<std::string, Value> containers;
  for (const auto& [name, value] : graph.outputs) {
    for (auto dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1)) {
      Value& last = containers[name.substr(0, dot)];
      last = std::max(last, value);
    }
  }
  graph.outputs.merge(containers);  // which keeps the names that are taken
  return graph;
}

Tensor in_pytorch_layout(const Tensor& tensor) {
  const Shape& s = tensor.shape();
  return s.size() == 4 ? swap_axes(tensor, s[1] * s[2], s[3], {s[0], s[3], s[1], s[2]}) : tensor;
}

// An output, which must be finite. PyTorch's pooling module leaves a map of one pixel, where ours
// gives a vector.
Tensor read_layer(Session& session, const std::string& name) {
  const Node& node = session.graph()[session.graph().outputs.at(name)];
  const Tensor tensor = session.read(name);
  require_finite(name, tensor);
  const bool pooled = node.is<op::AveragePool>() && node.name == name;
  return pooled ? tensor.reshaped({node.shape[0], 1, 1, node.channels()}) : tensor;
}

// An .npy file for each array, which grows by a batch of images at a time.
class Dump {
 public:
  Dump(const InspectSettings& settings, const Weights& weights,
       const std::vector<std::string>& images)
      : folder_(settings.out, "inspect", settings.force), images_(std::ssize(images)) {
    for (const std::string& input : images) folder_.protect(input);
    for (const std::string& input : weights.files) folder_.protect(input);
    folder_.expect({"input.npy", "features.npy", DumpOrigin::kFile});
  }

  void append(const std::string& name, const Tensor& batch, Index rows) {
    const Tensor values = in_pytorch_layout(batch);
    const auto [entry, is_new] = files_.try_emplace(name, folder_.path(name + ".npy"));
    Shape shape = values.shape();
    shape[0] = images_;
    if (is_new) entry->second.write(npy_header(shape));
    for (Index row = 0; row < rows; ++row) entry->second.write(bytes_of(values.row(row)));
  }

  void commit(const DumpOrigin& origin) {
    for (auto& entry : files_) entry.second.commit(/*durable=*/false);
    folder_.write(DumpOrigin::kFile, origin.json());
    folder_.commit();
  }

 private:
  OutputFolder folder_;
  Index images_;
  std::map<std::string, AtomicFile> files_;
};

// A level that is chosen from one picture would show a dim one as bright as any other.
Index white_level_for(std::span<const ImageFile> files, const InspectSettings& settings) {
  if (settings.white_level > 0) return settings.white_level;
  const auto is_deep = [](const ImageFile& file) { return file.header.deep; };
  return std::ranges::count_if(files, is_deep) > 1 ? choose_white_level(files) : kWhiteLevelAlone;
}

// Black where the files run out.
std::vector<std::uint8_t> load_batch(std::span<const ImageFile> files, Index batch,
                                     const Preprocessing& how) {
  const Index image_bytes = how.size * how.size * 3;
  std::vector<std::uint8_t> pixels(batch * image_bytes);
  parallel_for(std::ssize(files), [&](Index i) {
    load_image_file(files[i], how, std::span(pixels).subspan(i * image_bytes, image_bytes));
  });
  return pixels;
}

Inspection inspect_logits(Logits z, std::span<const double> features, Logits nudged,
                          double temperature) {
  Inspection result = {argmax(z), softmax(z)[argmax(z)]};
  for (const Metric& metric : metrics()) {
    if (metric.needs == Needs::kNothing || metric.needs == Needs::kLastInput) {
      result.uncertainties.emplace_back(metric.name, metric.uncertainty(z, features));
    }
  }
  // Here the user may set ODIN's temperature.
  result.uncertainties.emplace_back("odin", odin(nudged, temperature));
  return result;
}

// Appends what the checkpoint's classifier makes of the first `rows` images of a batch.
void inspect_batch(Session& forward, Session& nudge, Index rows, double temperature,
                   std::vector<Inspection>& results) {
  const Tensor features = read_layer(forward, "features");
  const Tensor logits = read_layer(forward, "logits");
  const Tensor nudged = read_layer(nudge, "logits");
  for (Index i = 0; i < rows; ++i) {
    auto z = widen(logits.row(i));
    if (z.size() == 1) z.insert(z.begin(), 0);  // as in checkpoint_head()
    results.push_back(inspect_logits(z, widen(features.row(i)), widen(nudged.row(i)), temperature));
  }
}

void require_classifier(const Weights& weights, const InspectSettings& settings) {
  if (weights.classes > 0 || (!settings.out.empty() && !settings.gradient)) return;
  fail(
      "the checkpoint has no classifier that is one linear layer, so it gives no prediction and "
      "no gradient; --out without --gradient writes its features");
}

Tensor divided(const Tensor& tensor, float divisor) {
  std::vector<float> values(tensor.values().begin(), tensor.values().end());
  for (float& value : values) value /= divisor;
  return {tensor.shape(), std::move(values)};
}

}  // namespace

std::vector<Inspection> inspect_images(Backend& backend, const Weights& weights,
                                       const std::vector<std::string>& images,
                                       const InspectSettings& settings) {
  require_classifier(weights, settings);
  std::vector<ImageFile> files(images.size());
  for (std::size_t i = 0; i < images.size(); ++i) files[i].path = images[i];
  check_image_files(files);
  const Preprocessing how = {.size = weights.image_size(),
                             .upright = settings.upright,
                             .white_level = white_level_for(files, settings)};
  const Index count = std::ssize(files);
  std::optional<Dump> dump;
  if (!settings.out.empty()) dump.emplace(settings, weights, images);

  const Index batch = std::min(count, std::max<Index>(settings.batch, 1));
  const float scale = backend.gradient_scale();
  Session forward(
      backend, with_containers(inspection_graph(weights, batch, Start::kPixels, settings.layers)));
  std::optional<Session> nudge;
  if (weights.classes > 0) {
    nudge.emplace(backend, odin_graph(weights, checkpoint_head(weights), batch, Start::kPixels,
                                      settings.odin, scale));
  }

  std::vector<Inspection> results;
  Progress progress("Inspecting", count);
  for (Index first = 0; first < count; first += batch) {
    const Index rows = std::min(batch, count - first);
    const auto pixels = load_batch(std::span(files).subspan(first, rows), batch, how);
    forward.write("pixels", pixels);
    forward.run();
    if (nudge) {
      nudge->write("pixels", pixels);
      nudge->run();
      inspect_batch(forward, *nudge, rows, settings.odin.temperature, results);
    }
    if (dump) {
      for (const auto& output : forward.graph().outputs)
        dump->append(output.first, read_layer(forward, output.first), rows);
      if (nudge && settings.gradient) {
        dump->append("gradient", divided(read_layer(*nudge, "gradient"), scale), rows);
      }
    }
    progress.advance(rows);
  }
  if (dump) {
    dump->commit({weights.backbone(), backend.precision(), backend.name(), weights.hash,
                  settings.layers ? dump_order(weights) : Names()});
  }
  return results;
}

std::vector<std::string> dump_order(Weights weights) {
  for (const auto& [name, shape] : tensor_table(weights)) weights.tensors[name] = stand_in(shape);
  const Graph graph = with_containers(inspection_graph(weights, 1, Start::kImage, true));
  std::vector<std::string> names;
  names.reserve(graph.outputs.size());
  for (const auto& output : graph.outputs) names.push_back(output.first);
  // Of several names for one value, the module that computes it comes first.
  const auto place = [&](const std::string& name) {
    const Value value = graph.outputs.at(name);
    return std::pair(value, graph[value].name != name);
  };
  std::stable_sort(names.begin(), names.end(),
                   [&](const auto& a, const auto& b) { return place(a) < place(b); });
  names.emplace_back("gradient");
  return names;
}

}  // namespace mvtta

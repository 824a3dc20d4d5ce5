// `mvtta convert`: any supported checkpoint, as our own weights file.
#include <charconv>

#include "cli/command.h"
#include "jobs/workspace.h"
#include "models/family.h"
#include "weights_tools/settings.h"
#include "weights_tools/weights_file.h"

namespace mvtta::cli {
namespace {

// One number for all channels, or one each for red, green and blue.
void set_channels(const char* option, const std::vector<std::string>& texts,
                  std::array<float, 3>& values) {
  for (std::size_t c = 0; c < 3 && !texts.empty(); ++c) {
    const std::string& text = texts[c % texts.size()];
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), values[c]);
    if (error != std::errc() || *end != '\0' || (texts.size() != 1 && texts.size() != 3)) {
      throw UsageError(concat(option, " takes one number or three, such as 0.485,0.456,0.406"));
    }
  }
}

std::string prefix;
Names mean;
Names deviation;
double epsilon = 0;
Index heads = 0;
Names checkpoints;  // one, or none with --seeded
bool seeded = false;

std::string describe(const Weights& weights) {
  Metadata facts = describe_settings(weights);
  if (json) {
    return concat(R"({"backbone": ")", facts["backbone"], R"(", "classes": )", weights.classes,
                  R"(, "mean": )", facts["mean"], R"(, "std": )", facts["std"],
                  R"(, "layer_norm_eps": )", facts["layer_norm_eps"], R"(, "hash": ")",
                  weights.hash, "\"}\n");
  }
  const bool has_layer_norm = !weights.family().first_layer_norm.empty();
  return concat(given.out, ": ", facts["backbone"], " with ",
                weights.classes > 0 ? concat(weights.classes, " classes") : "no classifier",
                "\n  mean ", facts["mean"], ", std ", facts["std"],
                has_layer_norm ? ", LayerNorm eps " + facts["layer_norm_eps"] : "",
                facts.contains("num_heads") ? ", " + facts["num_heads"] + " heads" : "",
                "\n  hash ", weights.hash, '\n');
}

int convert() {
  if (checkpoints.size() != (seeded ? 0 : 1)) throw UsageError("give one CHECKPOINT, or --seeded");
  if (!seeded) given.weights = checkpoints[0];  // so that it may hold any backbone
  Weights weights = seeded ? seeded_weights(named_backbone(given).value_or(kBackbones[0]), false, 0)
                           : load_weights(given.weights, named_backbone(given), prefix, heads);
  for (const std::string& input : weights.files) {
    std::error_code absent;
    if (!fs::equivalent(input, given.out, absent)) continue;
    throw UsageError("--out must not be the checkpoint itself, or its configuration: " + input);
  }
  set_channels("--mean", mean, weights.mean);
  set_channels("--std", deviation, weights.deviation);
  if (epsilon > 0) weights.layer_norm_epsilon = static_cast<float>(epsilon);
  save_weights(given.out, weights);
  return print(describe(load_weights(given.out)));
}

}  // namespace

Command convert_command() {
  const Options own = {
      {"CHECKPOINT", &checkpoints, "A safetensors or .pth file, a folder, or a Hugging Face name"},
      {.name = "--out", .target = &given.out, .help = "The safetensors file", .required = true},
      {"--seeded", &seeded, "Write random weights, which need no download, for tests of speed"},
      {"--prefix", &prefix, "Where a file holds several networks, the key of the one to take"},
      {"--mean", &mean, "The mean that it was trained with, if not its library's usual one"},
      {"--std", &deviation, "Likewise the standard deviation"},
      {"--layer-norm-eps", &epsilon, "Likewise a ViT's LayerNorm epsilon", {}, 1e-30, 1},
      {"--heads",
       &heads,
       "A ViT's heads of attention, where no config.json gives them",
       {},
       1,
       1024}};
  return {"convert", "Write any supported checkpoint as our own safetensors file",
          "mvtta convert resnet50-11ad3fa6.pth --out resnet50.safetensors",
          with_shared(own, "--backbone --json"), convert};
}

}  // namespace mvtta::cli

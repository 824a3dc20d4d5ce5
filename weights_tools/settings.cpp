#include "weights_tools/settings.h"

#include <charconv>
#include <nlohmann/json.hpp>

#include "weights_tools/configuration.h"

namespace mvtta {
namespace {

using Json = nlohmann::json;
using Triple = std::array<float, 3>;

const std::string kFormatKey = "mvtta_weights_version";
const std::string kFormatVersion = "1";

// The fewest digits that read back as the same float32.
std::string shortest(float value) {
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.begin(), text.end(), value).ptr};
}

std::string shortest(const Triple& values) {
  return concat("[", shortest(values[0]), ", ", shortest(values[1]), ", ", shortest(values[2]),
                "]");
}

Triple triple(const Json& value) {
  return value.is_number() ? Triple{value, value, value} : value.get<Triple>();
}

void check_settings(const Weights& weights) {
  for (int c = 0; c < 3; ++c) {
    if (!std::isfinite(weights.mean[c]) || !std::isnormal(weights.deviation[c]) ||
        weights.deviation[c] < 0) {
      fail("the mean must be finite, and the std positive");
    }
  }
  if (!std::isnormal(weights.layer_norm_epsilon) || weights.layer_norm_epsilon < 0) {
    fail("LayerNorm's eps must be positive");
  }
}

// Runs `read`, with JSON's complaints as Errors.
template <class Read>
auto read_settings(const Read& read) {
  try {
    return read();
  } catch (const Json::exception& error) {
    fail("its settings are damaged: ", printable(error.what()));
  }
}

// What `read` makes of a JSON file. Any complaint names the file.
template <class Read>
auto read_json(const fs::path& path, const Read& read) {
  const std::string text = read_file(path);
  return naming_file(path, [&] { return read_settings([&] { return read(Json::parse(text)); }); });
}

// transformers' id2label maps each logit's number to a name. timm's label_names may also be a list.
// A gap is no error here, since it matters only to those who use the classifier.
Names class_names(const Json& config) {
  const auto found = config.find(config.contains("id2label") ? "id2label" : "label_names");
  if (found == config.end() || !found->is_structured()) return {};
  std::map<std::string, std::string> given;
  for (const auto& [number, name] : found->items()) {
    if (name.is_string()) given[number] = name;
    if (name.is_number()) given[number] = name.dump();
  }
  Names names(found->size());
  for (Index k = 0; k < std::ssize(names); ++k)
    names[k] = given.try_emplace(concat(k), "(no name)").first->second;
  return names;
}

bool apply_model_config(const Json& config, Weights& weights) {
  weights.class_names = class_names(config);
  if (!weights.family().first_layer_norm.empty()) {
    weights.layer_norm_epsilon = config.value("layer_norm_eps", weights.layer_norm_epsilon);
  }
  if (!config.contains("pretrained_cfg")) {
    // timm's older form has the mean at the top. To take it would change saved models' hashes.
    const bool differs =
        config.contains("architecture") && config.contains("mean") &&
        (triple(config["mean"]) != weights.mean || triple(config.at("std")) != weights.deviation);
    if (differs) fail("its mean and std are not the usual ones: move them into \"pretrained_cfg\"");
    return false;
  }
  weights.mean = triple(config["pretrained_cfg"].at("mean"));
  weights.deviation = triple(config["pretrained_cfg"].at("std"));
  return true;
}

bool apply_preprocessor_config(const Json& config, Weights& weights) {
  check_preprocessor(config);
  const bool normalises = config.value("do_normalize", true);
  if (normalises && !config.contains("image_mean")) return false;
  weights.mean = triple(normalises ? config["image_mean"] : Json(0));
  weights.deviation = triple(normalises ? config.at("image_std") : Json(1));
  return true;
}

bool apply_file(const fs::path& path, bool (*apply)(const Json&, Weights&), Weights& weights) {
  if (!fs::exists(path)) return false;
  return read_json(path, [&](const Json& config) {
    const bool gave_mean = apply(config, weights);
    check_settings(weights);
    return gave_mean;
  });
}

}  // namespace

Metadata describe_settings(const Weights& weights) {
  check_settings(weights);
  Metadata metadata = {{kFormatKey, kFormatVersion},
                       {"backbone", weights.backbone()},
                       {"mean", shortest(weights.mean)},
                       {"std", shortest(weights.deviation)},
                       {"layer_norm_eps", shortest(weights.layer_norm_epsilon)}};
  if (weights.architecture.heads > 0) metadata["num_heads"] = concat(weights.architecture.heads);
  if (!weights.may_have_other_names) metadata["class_names"] = Json(weights.class_names).dump();
  return metadata;
}

bool is_our_format(const Metadata& metadata) {
  if (!metadata.contains(kFormatKey)) return false;
  if (metadata.at(kFormatKey) == kFormatVersion) return true;
  fail("its format version, ", printable(metadata.at(kFormatKey)), ", needs a newer mvtta");
}

void apply_metadata(const Metadata& metadata, Weights& weights) {
  const auto value = [&](const std::string& key) {
    if (!metadata.contains(key)) fail("its metadata has no ", key);
    return Json::parse(metadata.at(key));
  };
  read_settings([&] {
    weights.mean = triple(value("mean"));
    weights.deviation = triple(value("std"));
    weights.layer_norm_epsilon = value("layer_norm_eps");
    weights.may_have_other_names = !metadata.contains("class_names");
    if (metadata.contains("class_names")) value("class_names").get_to(weights.class_names);
  });
  check_settings(weights);
}

Configuration read_configuration(const fs::path& folder, const Family& family) {
  const fs::path path = folder / "config.json";
  if (!fs::exists(path)) return {};
  return read_json(path, [&](const Json& config) { return check_network(config, family); });
}

bool apply_configuration(const fs::path& folder, Weights& weights) {
  const bool from_timm = apply_file(folder / "config.json", apply_model_config, weights);
  return apply_file(folder / "preprocessor_config.json", apply_preprocessor_config, weights) ||
         from_timm;
}

}  // namespace mvtta

#include "weights_tools/configuration.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "core/error.h"
#include "formats/stored_tensor.h"
#include "formats/text.h"

namespace mvtta {
namespace {

using Json = nlohmann::json;

// timm's arguments that matter only in training, or that show in the shapes of the tensors.
bool is_harmless(const std::string& argument) {
  static const std::set<std::string> harmless = {
      "num_classes",  "in_chans",   "img_size",       "dynamic_img_size", "dynamic_img_pad",
      "layers",       "channels",   "patch_size",     "embed_dim",        "depth",
      "mlp_ratio",    "qkv_bias",   "zero_init_last", "weight_init",      "fix_init",
      "attn_backend", "init_values"};
  return harmless.contains(argument) || argument.starts_with("drop_") ||
         argument.ends_with("_drop_rate");
}

// transformers writes its one class as a list. Deeper lists and objects match nothing.
std::string as_text(const Json& value) {
  const Json& single = value.is_array() && value.size() == 1 ? value[0] : value;
  if (single.is_structured()) return concat("an ", single.type_name());
  return single.is_string() ? single.get<std::string>() : single.dump();
}

// "ResNet-50" and "resnet50.a1_in1k" are both "resnet50": timm puts a tag after the dot.
std::string plain_form(const std::string& text) {
  std::string plain = lower_case(text.substr(0, text.find('.')));
  std::erase_if(plain, [](char letter) { return letter == '-' || letter == '_'; });
  return plain;
}

// "resnet50" is "resnet#".
std::string without_numbers(const std::string& text) {
  std::string result;
  for (const char letter : text) {
    const bool digit = letter >= '0' && letter <= '9';
    if (!digit || !result.ends_with('#')) result += digit ? '#' : letter;
  }
  return result;
}

// Null asks for the library's default, which is what we compute.
void require(const std::string& key, const Json& value, const Family& family) {
  const auto found = family.settings.find(key);
  const Names accepted = found == family.settings.end() ? Names() : found->second;
  const std::string given = plain_form(as_text(value));
  const auto matches = [&](const std::string& ours) {
    return plain_form(ours) == given || plain_form(ours) == without_numbers(given);
  };
  if (value.is_null() || std::ranges::any_of(accepted, matches)) return;
  const std::string setting = concat(printable(key), " is \"", printable(as_text(value)), '"');
  if (accepted.empty() || accepted[0].find('#') == std::string::npos) {
    fail(setting, ", but our ", family.name, " has ",
         accepted.empty() ? "no such setting" : '"' + accepted[0] + '"',
         ", so this is another network");
  }
  fail(setting, ", which is no plain ", family.name, ", so this is another network");
}

}  // namespace

// Both libraries pass over unknown keys at the top, but timm hands all model_args to the network.
Configuration check_network(const Json& config, const Family& family) {
  Configuration settings;
  for (const auto& [key, value] : config.items()) {
    if (family.settings.contains(key)) require(key, value, family);
    if (!value.is_null()) settings[key] = as_text(value);
  }
  if (!config.contains("model_args")) return settings;
  for (const auto& [key, value] : config["model_args"].items()) {
    if (!is_harmless(key)) require(key, value, family);
    if (!value.is_null()) settings[key] = as_text(value);
  }
  return settings;
}

void check_preprocessor(const Json& config) {
  if (!config.value("do_rescale", true)) fail("do_rescale is off, but we divide pixels by 255");
  if (std::abs(255 * config.value("rescale_factor", 1.0 / 255) - 1) > 1e-4) {
    fail("rescale_factor is ", config["rescale_factor"], ", but we divide pixels by 255");
  }
  if (config.value("do_flip_channel_order", false)) {
    fail("do_flip_channel_order is on, but we give the network RGB");
  }
}

void check_hub_name(const std::string& name, const Family& family) {
  const std::string owner = "timm/";
  if (name.starts_with(owner)) check_network({{"architecture", name.substr(owner.size())}}, family);
}

}  // namespace mvtta

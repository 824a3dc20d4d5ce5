// A model's folder holds model.json and one file of tensors, which is named after its content.
//
// The keys below are the format. A later version may add keys, and must read those that are here.
#include <nlohmann/json.hpp>

#include "core/version.h"
#include "formats/safetensors.h"
#include "formats/sha256.h"
#include "recipes/novelty/detector.h"
#include "recipes/promise.h"
#include "recipes/recipe.h"

namespace mvtta {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Settings, recipe, epochs, seed, metrics, metric,
                                                finetune, finetune_epochs, finetune_rate, budget,
                                                target_accuracy, view_costs, without, head,
                                                given_features, edition, max_error, confidence)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WeightsRecord, backbone, source, hash, image_size, mean,
                                   deviation, several_depths)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PartRecord, images, groups, samples, sketches)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Epoch, loss, validation_accuracy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gate, ranking, tau, inclusive, extra_views, keep_default)

namespace {

using Json = nlohmann::json;

// Version 4 only adds keys. But they say when not to answer, so an older mvtta must not skip them.
constexpr Index kFormatVersion = 4;
const std::string kDescription = "model.json";
const std::string kBackbonePrefix = "backbone.";
const std::string kNoveltyPrefix = "novelty.";

std::string view_prefix(Index view) { return concat("view.", view, '.'); }

Tensors all_tensors(const Model& model) {
  Tensors all = model.heads.front().tensors;
  const auto add = [&](const std::string& prefix, const Tensors& tensors) {
    for (const auto& [name, tensor] : tensors) all[prefix + name] = tensor;
  };
  add(kBackbonePrefix, model.backbone);
  if (model.detector) add(kNoveltyPrefix, model.detector->tensors());
  for (Index view = 1; view < std::ssize(model.heads); ++view)
    add(view_prefix(view), model.head_of(view).tensors);
  return all;
}

// Moves out the tensors whose names have this prefix, and drops it.
Tensors take(Tensors& all, const std::string& prefix) {
  Tensors taken;
  for (const auto& [name, tensor] : all) {
    if (name.starts_with(prefix)) taken[name.substr(prefix.size())] = tensor;
  }
  std::erase_if(all, [&](const auto& entry) { return entry.first.starts_with(prefix); });
  return taken;
}

std::string tensor_file_name(const Tensors& tensors) {
  Sha256 hash;
  for (const auto& [name, tensor] : tensors) {
    hash.add(name).add(bytes_of(std::span(tensor.shape()))).add(bytes_of(tensor.values()));
  }
  return concat("head-", hash.hex().substr(0, 16), ".safetensors");
}

void add_selection(Json& json, const Selection& selection) {
  json["selection"]["pair_ranking"] = selection.pair_ranking;
  for (const Gate& gate : selection.gates) {
    json["selection"]["gates"].push_back(
        {{"policy", gate.name}, {"metric", gate.metric}, {"votes", gate.votes}, {"gate", gate}});
  }
  if (selection.own_policy) json[selection.own_policy->name] = selection.own_policy->to_json();
  if (selection.deferring) json["promise"] = promise_json(*selection.deferring);
}

Selection parse_selection(const Json& json, const Model& model) {
  Selection selection = {.pair_ranking = json.at("selection").at("pair_ranking")};
  for (const Json& entry : json.at("selection").at("gates")) {
    Gate& gate = selection.gates.emplace_back(entry.at("gate").get<Gate>());
    entry.at("policy").get_to(gate.name);
    entry.at("metric").get_to(gate.metric);
    entry.at("votes").get_to(gate.votes);
  }
  const Recipe& recipe = find_recipe(model.settings.recipe);
  if (!recipe.has_policy()) return selection;
  selection.own_policy =
      recipe.read_policy(json.at(recipe.name), std::ssize(model.classes), std::ssize(model.views));
  if (!selection.own_policy) fail("its classes and views do not fit the rest of it");
  return selection;
}

std::string describe(const Model& model) {
  Json json = {
      {"format", "mvtta model"},
      {"format_version", kFormatVersion},
      {"written_by", version()},
      {"classes", model.classes},
      {"views", model.views},
      {"options", model.settings},
      {"weights", model.weights},
      {"exif_orientation", model.upright},
      {"white_level", model.white_level},
      {"tensors", tensor_file_name(all_tensors(model))},
      {"dropout", model.heads.front().dropout},
      {"training", model.training},
      {"split", {{"train", model.split[0]}, {"val", model.split[1]}, {"test", model.split[2]}}},
  };
  if (model.settings.tau) json["options"]["tau"] = *model.settings.tau;
  if (model.selection) add_selection(json, *model.selection);
  if (model.detector) json["novelty"] = model.detector->to_json();
  if (model.settings.unknown_rate) json["options"]["unknown_rate"] = *model.settings.unknown_rate;
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

void read_tensors(const Json& json, const fs::path& folder, Model& model) {
  const fs::path file = folder / json.at("tensors").get<std::string>();
  Tensors tensors = read_safetensors(file).tensors;
  if (tensor_file_name(tensors) != file.filename()) fail(file.string(), " is damaged");
  model.backbone = take(tensors, kBackbonePrefix);
  Tensors of_detector = take(tensors, kNoveltyPrefix);
  model.heads.resize(1);
  for (Index view = 1; tensors.contains(view_prefix(view) + "head.0.weight"); ++view) {
    model.heads.push_back({take(tensors, view_prefix(view))});
  }
  model.heads.front().tensors = std::move(tensors);
  if (json.contains("novelty"))
    model.detector = std::make_shared<NoveltyDetector>(
        read_detector(json.at("novelty"), std::move(of_detector), model));
}

// Version 1 kept its split by names, and scaled each 16-bit image by itself.
void migrate_from_version_1(Json& json) {
  json["white_level"] = kWhiteLevelOfEachImage;
  for (Json& part : json.at("split")) {
    part["images"] = Json::array();
    for (const char* kind : {"samples", "groups"}) {
      for (Json& name : part.at(kind)) name = hash_of_name(name);
    }
  }
}

// Version 2 had no given features, no features from several depths, and one edition of each recipe.
void migrate_from_version_2(Json& json) {
  for (Json& part : json.at("split")) part["sketches"] = Json::object();
  json.at("weights")["several_depths"] = false;
  json.at("options")["edition"] = 1;
}

Model parse_model(Json json, const fs::path& folder) {
  const Index found = json.at("format_version");
  if (found == 1) migrate_from_version_1(json);
  if (found <= 2) migrate_from_version_2(json);
  if (found > kFormatVersion) {
    fail("format version ", found, " needs a newer mvtta than ", version());
  }
  Model model = {json.at("classes"),          json.at("views"),
                 json.at("options"),          json.at("weights"),
                 json.at("exif_orientation"), json.at("white_level")};
  if (json.at("options").contains("tau")) model.settings.tau = json["options"]["tau"].get<double>();
  const Json& split = json.at("split");
  split.at("train").get_to(model.split[0]);
  split.at("val").get_to(model.split[1]);
  split.at("test").get_to(model.split[2]);

  json.at("training").get_to(model.training);
  if (json.contains("selection")) model.selection = parse_selection(json, model);
  read_tensors(json, folder, model);
  if (json.at("options").contains("unknown_rate"))
    model.settings.unknown_rate = json.at("options").at("unknown_rate").get<double>();
  if (model.selection && model.settings.max_error != 0) read_promise(json.at("promise"), model);
  json.at("dropout").get_to(model.heads.front().dropout);
  return model;
}

}  // namespace

void write_model(const OutputFolder& out, const fs::path& folder, const Model& model) {
  const Tensors tensors = all_tensors(model);
  write_safetensors(out.path(folder / tensor_file_name(tensors)), tensors);
  out.write(folder / kDescription, describe(model));
}

// The new tensors come first and the old go last, so that a kill leaves a whole model.
void update_model(const fs::path& folder, const Model& model) {
  Model saved = read_model(folder);
  const fs::path old_file = folder / tensor_file_name(all_tensors(saved));
  const Tensors tensors = all_tensors(model);
  const fs::path new_file = folder / tensor_file_name(tensors);
  saved.detector = model.detector;  // `select` changes no other tensors
  if (tensor_file_name(all_tensors(saved)) != new_file.filename())
    fail(folder.string(), ": the model has been replaced meanwhile");
  if (new_file != old_file) {
    write_safetensors(new_file, tensors);
    add_output_file(new_file, folder / kDescription);
  }
  update_output_file(folder / kDescription, describe(model));
  if (new_file != old_file) fs::remove(old_file);
}

fs::path model_folder(const fs::path& path) {
  finish_interrupted_output(path);
  for (const fs::path& folder : {path, path / "model"}) {
    if (fs::exists(folder / kDescription)) return folder;
  }
  fail(path.string(), " is not a model's folder: it holds no ", kDescription);
}

Model read_model(const fs::path& path) {
  const fs::path folder = model_folder(path);
  const std::string text = read_file(folder / kDescription);
  return naming_file(folder / kDescription, [&] {
    try {
      Model model = parse_model(Json::parse(text), folder);
      model.check();
      return model;
    } catch (const Json::exception& error) {
      fail("not a whole model: ", error.what());
    }
  });
}

}  // namespace mvtta

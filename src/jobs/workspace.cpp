#include "jobs/workspace.h"

#include "core/progress.h"
#include "core/threads.h"
#include "dataset/shared_images.h"
#include "dataset/unknown_classes.h"
#include "features/measurements.h"
#include "formats/text.h"
#include "recipes/recipe.h"
#include "weights_tools/weights_file.h"

namespace mvtta {
namespace {

// A saved model keeps its way of reading images. Otherwise the user or the images decide.
EmbedSettings embed_settings(const JobOptions& options, const Model* model, Dataset& data) {
  EmbedSettings settings = {.cache = open_cache(options),
                            .batch = options.batch,
                            .upright = model != nullptr ? model->upright : !options.ignore_exif,
                            .white_level = model != nullptr ? model->white_level : 0};
  if (options.ignore_exif && settings.upright)
    throw UsageError("the model was trained without --ignore-exif");
  if (options.white_level != 0 && settings.white_level != 0 &&
      options.white_level != settings.white_level) {
    throw UsageError("the model was trained with another --white-level, and keeps it");
  }
  if (settings.white_level == 0) settings.white_level = options.white_level;
  const Index own_level = choose_white_level(data.images, settings.cache);
  if (settings.white_level == 0) settings.white_level = own_level;
  const auto [low, high] = std::minmax(own_level, settings.white_level);
  if (low > 0 && high >= 4 * low) {
    data.add_note(concat("the 16-bit images reach about ", own_level, ", but the white level is ",
                         settings.white_level, ", so the network sees them far too ",
                         own_level == low ? "dark" : "bright"));
  }
  return settings;
}

void warn_of_options_for_images(const JobOptions& options) {
  const std::pair<const char*, bool> given[] = {{"--backbone", !options.backbone.empty()},
                                                {"--weights", !options.weights.empty()},
                                                {"--ignore-exif", options.ignore_exif},
                                                {"--white-level", options.white_level != 0},
                                                {"--batch", options.batch > 0},
                                                {"--cache", !options.cache.empty()},
                                                {"--cache-limit", options.cache_limit > 0}};
  for (const auto& [option, is_given] : given)
    warn_of_no_effect(is_given, option, "with --features, since no image is read");
}

// A folder's rows have each sample's default view first. So with another default view, nothing
// tells whether the features were written in the old order or in the new.
void check_order_of_folder(const JobOptions& options, Dataset& data) {
  if (default_view_moves_rows(options, data)) {
    throw UsageError(concat(
        "the folder has no manifest, and the default view `", data.views[0],
        "` changes the order of its rows, so the features may not fit them. Write a manifest with "
        "`mvtta data FOLDER --out FILE` and the options that `embed` had, and give that"));
  }
  data.add_note(
      concat("the folder has no manifest, so the features' rows are taken as `embed --out` writes "
             "them: sample by sample, with the views in the order ",
             first_few(data.views, 10)));
}

void prepare_for_split(Dataset& data, const Model* model) {
  model != nullptr ? renumber(data, with_unknown_classes(model->classes, data), model->views)
                   : require_classes_and_views(data);
  merge_groups_that_share_images(data);
}

}  // namespace

std::unique_ptr<Backend> open_device(const JobOptions& options, SelfTest self_test) {
  warn_of_no_effect(options.device == "reference" && options.precision == "fast",
                    "--precision fast", "on the reference back end");
  if (options.threads > 0) set_thread_count(options.threads);
  return open_backend(options.device, parse_precision(options.precision), self_test);
}

std::optional<Backbone> named_backbone(const JobOptions& options) {
  if (!options.backbone.empty()) return parse_backbone(options.backbone);
  if (!options.weights.empty()) return std::nullopt;
  return find_recipe(options.settings.recipe).backbone;
}

Weights load_checkpoint(const JobOptions& options, const Model* model) {
  if (model == nullptr) {
    const Settings& settings = options.settings;
    Weights weights = load_weights(options.weights, named_backbone(options));
    // A checkpoint's own head reads its plain features.
    weights.several_depths = find_recipe(settings.recipe).several_depths && settings.trains_head();
    return weights;
  }
  if (!options.backbone.empty() && options.backbone != model->weights.backbone) {
    fail("the model was trained on ", model->weights.backbone, ", not ", options.backbone);
  }
  return load_model_weights(*model, options.weights);
}

fs::path open_cache(const JobOptions& options) {
  if (options.no_cache && !options.cache.empty())
    throw UsageError("give --cache or --no-cache, not both");
  set_cache_limit(static_cast<Index>(options.cache_limit * 1e9));
  if (options.no_cache) return {};
  return options.cache.empty() ? user_cache_folder() / "features" : fs::path(options.cache);
}

Dataset load_images(const JobOptions& options, bool decode) {
  Dataset data = read_dataset(options.data, options.reading);
  check_image_files(data.images, decode);
  if (const std::string note = crop_note(data.images); !note.empty()) data.add_note(note);
  const auto deep = [](const ImageFile& image) { return image.header.deep; };
  warn_of_no_effect(options.white_level != 0 && std::ranges::none_of(data.images, deep),
                    "--white-level", "since no image has 16 bits");
  return data;
}

bool default_view_moves_rows(const JobOptions& options, const Dataset& data) {
  if (data.images.front().row != 0 || options.reading.default_view.empty()) return false;
  DatasetSettings plain = options.reading;
  plain.default_view.clear();
  return read_folder(options.data, plain).views != data.views;
}

Dataset list_features(const JobOptions& options) {
  warn_of_options_for_images(options);
  Dataset data = read_dataset(options.data, options.reading);
  if (data.images.front().row == 0) check_order_of_folder(options, data);
  return data;
}

std::pair<Dataset, FeatureTable> load_features(const JobOptions& options, const Model* model) {
  Dataset data = list_features(options);
  FeatureTable table(options.reading.features, std::ssize(data.images),
                     model != nullptr ? model->heads.front().inputs() : 0);
  table.check_and_identify(data.images);
  data.sketches.resize(data.samples.size());
  parallel_for(std::ssize(data.samples), [&](Index i) {
    data.sketches[i] = sketch_of(table[data.samples[i].images[kDefaultView]].values());
  });
  return {std::move(data), std::move(table)};
}

// A model knows its training samples by what it read of them, so it must be given the same kind.
void require_same_kind_of_data(const JobOptions& options, const Model& model) {
  const bool has_features = !options.reading.features.empty();
  if (model.settings.given_features && !has_features) {
    throw UsageError(
        "the model was trained on --features, so it has no backbone to read images "
        "with: give the data's features with --features");
  }
  if (has_features && !model.settings.given_features) {
    throw UsageError(
        "the model was trained on images, and could not tell its training samples "
        "among --features: give it the images, or train a model on the features");
  }
}

Workspace::Workspace(const JobOptions& given, const Model* model, bool for_a_split)
    : backend(open_device(given)) {
  JobOptions options = given;
  if (model != nullptr) {
    require_same_kind_of_data(options, *model);
    if (options.reading.default_view.empty()) options.reading.default_view = model->views.front();
  }
  if (options.reading.features.empty()) {
    data = load_images(options);
    if (for_a_split) identify_pictures(data.images, open_cache(options));
  } else {
    auto [listed, table] = load_features(options, model);
    data = std::move(listed);
    source = std::make_unique<GivenFeatures>(*backend, std::move(table));
  }
  if (for_a_split) naming_file(options.data, [&] { prepare_for_split(data, model); });
  if (!source) {  // the data is found sound before any checkpoint is downloaded
    source = std::make_unique<Embedder>(*backend, load_checkpoint(options, model),
                                        embed_settings(options, model, data));
    warn_of_no_effect(options.no_cache && options.cache_limit > 0, "--cache-limit",
                      "with --no-cache");
  }
  if (for_a_split && model != nullptr)
    unknown = take_unknown_classes(data, std::ssize(model->classes));
}

Embedder& Workspace::embedder() const {
  if (source->backbone() == nullptr) throw UsageError("this needs images, and not --features");
  return *source->backbone();
}

void for_each_input(const JobOptions& options, const Dataset& data, const Embedder* backbone,
                    const std::function<void(const fs::path&)>& take) {
  for (const std::string& file : {options.reading.features, options.classes}) {
    if (!file.empty()) take(file);
  }
  if (backbone != nullptr) {
    for (const ImageFile& image : data.images) take(image.path);
    for (const std::string& file : backbone->weights().files) take(file);
  }
  if (!fs::is_directory(options.data)) return take(options.data);
  for (const fs::path& file : fs::directory_iterator(options.data)) {
    const std::string name = lower_case(file.filename().string());
    if (name == "manifest.csv" || name == "train.csv" || name == "test.csv") take(file);
  }
}

}  // namespace mvtta

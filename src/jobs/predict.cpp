// The jobs in which a saved model answers: one sample after another, or a whole data set.
#include "core/progress.h"
#include "dataset/views.h"
#include "formats/output_file.h"
#include "formats/text.h"
#include "jobs/jobs.h"
#include "jobs/models.h"
#include "recipes/promise.h"

namespace mvtta::job {
namespace {

Model answering_model(const JobOptions& options) {
  Model model = saved_model(options);
  model.use_metrics(options.settings);
  warn_if_not_certified(model);
  model.use_tau(options.settings);
  return model;
}

// Numbered as the model's views are. No image is opened.
Dataset data_to_answer(JobOptions options, const Model& model) {
  require_same_kind_of_data(options, model);
  std::string& default_view = options.reading.default_view;
  if (!default_view.empty() && name_key(default_view) != name_key(model.views.front()))
    throw UsageError("the model's default view is " + model.views.front());
  default_view = model.views.front();
  options.reading.to_answer = true;
  Dataset data = model.settings.given_features ? list_features(options)
                                               : read_dataset(options.data, options.reading);
  take_views_of_model(data, model.views, options.data);
  return data;
}

void protect_model(const OutputFile& out, const JobOptions& options) {
  for (const fs::path& file : fs::directory_iterator(model_folder(options.model))) {
    if (file.filename() == "model.json" || file.extension() == ".safetensors") out.protect(file);
  }
}

// Without a single answer there is nothing worth writing, least of all over an earlier file.
void report_errors(const std::vector<SampleAnswer>& answers) {
  Names errors;
  for (const SampleAnswer& row : answers) {
    if (!row.errors.empty()) errors.push_back(concat(row.sample, ": ", joined(row.errors, "; ")));
  }
  if (errors.empty()) return;
  const auto has_answer = [](const SampleAnswer& row) { return row.answer.has_value(); };
  if (std::ranges::none_of(answers, has_answer))
    fail("no sample can be answered. The first is ", errors.front());
  warn(concat("samples with an error, which their rows give (", errors.size(), "). The first is ",
              errors.front()));
}

}  // namespace

Predictor predict(const JobOptions& options) {
  warn_of_no_effect(options.batch > 0, "--batch", "on `predict` without --data");
  const Model model = answering_model(options);
  if (!model.settings.given_features)
    return {open_device(options), model, load_checkpoint(options, &model)};
  warn_of_no_effect(!options.weights.empty(), "--weights", "on a model that has no backbone");
  warn_of_no_effect(!options.backbone.empty(), "--backbone", "on a model that has none");
  return {open_device(options), model, std::nullopt};
}

std::vector<SampleAnswer> predict_data(const JobOptions& options) {
  const CacheTrimmer trimmer;
  const std::unique_ptr<Backend> backend = open_device(options);
  Observer observer(*backend, answering_model(options));
  const Model& model = observer.model();
  Dataset data = data_to_answer(options, model);

  std::optional<Embedder> embedder;
  if (!model.settings.given_features) {
    embedder.emplace(*backend, tuned_weights(model, load_checkpoint(options, &model)),
                     EmbedSettings{.cache = open_cache(options),
                                   .batch = options.batch,
                                   .upright = model.upright,
                                   .white_level = model.white_level});
  }
  const std::unique_ptr<FeatureReader> reader =
      embedder ? image_reader(data.images, *embedder)
               : table_reader(data.images, options.reading.features, model.heads.front().inputs());

  std::optional<OutputFile> out;
  warn_of_no_effect(options.force && options.out.empty(), "--force", "without --out");
  if (!options.out.empty()) {
    out.emplace(options.out, options.force);
    protect_model(*out, options);
    for_each_input(options, data, embedder ? &*embedder : nullptr,
                   [&](const fs::path& input) { out->protect(input); });
    out->expect();
  }
  std::vector<SampleAnswer> answers = answer_in_batches(data, *reader, observer);
  report_errors(answers);
  if (out) out->write(answers_csv(answers));
  return answers;
}

}  // namespace mvtta::job

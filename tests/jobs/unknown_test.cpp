// Unknown objects, from the detector's fit to `evaluate` and `predict`, on simulated features.
#include <doctest/doctest.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/random.h"
#include "formats/npy.h"
#include "jobs/jobs.h"
#include "jobs/workspace.h"
#include "method/evaluation/unknown.h"
#include "recipes/novelty/detector.h"
#include "report/report.h"
#include "report/results_json.h"
#include "report/summary.h"
#include "support/files.h"

namespace mvtta::test {
namespace {

// Objects of 3 views, each in a group of 2 samples. An image is the sum of its class's pattern in
// that view, its object's own pattern, and noise that is greater in each later view.
struct Objects : FeatureSource {
  static constexpr Index kViews = 3;
  Dataset data;
  std::vector<std::vector<float>> rows;

  Objects(Index groups, Index classes, Index width, double contrast, std::uint64_t seed) {
    Random random(seed);
    const Tensor patterns = random.tensor({classes * kViews, width}, -contrast, contrast);
    data.views = {"front", "side", "top"};
    data.groups.resize(groups);
    for (Index k = 0; k < classes; ++k) data.classes.push_back(concat('c', k));
    for (Index group = 0; group < groups; ++group) {
      const Tensor own = random.tensor({width}, -1, 1);
      for (Index i = 0; i < 2; ++i) add_sample(group, patterns, own, random);
    }
  }

  void add_sample(Index group, const Tensor& patterns, const Tensor& own, Random& random) {
    Sample sample = {concat('s', data.samples.size()), group % data.class_count(), group};
    for (Index view = 0; view < kViews; ++view) {
      sample.images.push_back(std::ssize(rows));
      std::vector<float>& row = rows.emplace_back(own.size());
      for (Index d = 0; d < own.size(); ++d) {
        row[d] = patterns.row(sample.label * kViews + view)[d] + own[d] +
                 (1 + view) * random.uniform(-0.5, 0.5);
      }
    }
    data.samples.push_back(sample);
  }

  FeatureRows features_of(const std::vector<ImageFile>&,
                          const std::vector<Index>& chosen) override {
    FeatureRows found;
    for (const Index image : chosen) found.emplace_back(rows[image]);
    return found;
  }
  Embedder* backbone() override { return nullptr; }
  Backend& backend() const override { fail("the detector needs no back end"); }

  // On the first samples.
  NoveltyDetector fit(Index samples, double rate) {
    Model model = {data.classes, data.views, {.unknown_rate = rate}};
    model.heads = {initial_head({std::ssize(rows[0]), data.class_count()}, 0, 0)};
    Experiment experiment(data, *this, {numbers_below(samples)}, model);
    return fit_detector(experiment);
  }

  Novelty novelty(const NoveltyDetector& detector, Index sample, const std::vector<Index>& views) {
    return detector(views, features_of({}, items_at(data.samples[sample].images, views)));
  }

  // Makes the options name the samples of the first classes, as files.
  void write(const TemporaryFolder& folder, Index classes, JobOptions& options) const {
    std::string manifest = "sample,label,view,group\n";
    std::string values;
    Index count = 0;
    for (const Sample& sample : data.samples) {
      for (Index view = 0; view < kViews && sample.label < classes; ++view, ++count) {
        manifest += concat(sample.name, ',', data.classes[sample.label], ',', data.views[view],
                           ",g", sample.group, '\n');
        values += bytes_of(std::span(rows[sample.images[view]]));
      }
    }
    options.data = folder.write("manifest.csv", manifest);
    options.reading.features =
        folder.write("features.npy", npy_header({count, std::ssize(rows[0])}) + values);
  }
};

// A model of the first 3 of 4 classes.
struct UnknownJob {
  TemporaryFolder folder;
  Objects objects = {120, 4, 24, 1.5, 1};
  JobOptions options = {.device = "cpu", .out = folder.path() / "out"};
  Results trained;

  explicit UnknownJob(const std::string& recipe) {
    objects.data.classes[3] = "<b>odd";
    objects.write(folder, 3, options);
    options.settings.recipe = recipe;
    trained = job::run(options);
    options.model = std::exchange(options.out, "");
  }

  Answer predict(Predictor& predictor, const std::string& name) const {
    const Sample& sample = objects.data.samples[std::stoi(name.substr(1))];
    GivenViews views;
    for (Index view = 0; view < Objects::kViews; ++view) {
      const std::span<const float> row = objects.rows[sample.images[view]];
      views[objects.data.views[view]].file = folder.write(
          concat(view, ".npy"), concat(npy_header({1, std::ssize(row)}), bytes_of(row)));
    }
    return predictor.give(views);
  }
};

}  // namespace

TEST_CASE("new samples of known classes are called unknown within the rate, in any views") {
  constexpr Index kDraws = 25;
  constexpr Index kTested = 120;
  constexpr double kRate = 0.1;
  struct Case {
    Index groups, width;
    double contrast;
  };
  const std::vector<std::vector<Index>> ways = {{0}, {2}, {0, 1}, {0, 2}, {0, 2, 1}};
  for (const Case& setting : {Case{9, 8, 1}, Case{15, 48, 3}, Case{60, 8, 0.5}}) {
    std::vector<double> rates(ways.size());
    for (Index draw = 0; draw < kDraws; ++draw) {
      Objects objects(setting.groups + kTested / 2, 3, setting.width, setting.contrast, draw);
      const NoveltyDetector detector = objects.fit(2 * setting.groups, kRate);
      for (Index way = 0; way < std::ssize(ways); ++way) {
        for (Index i = 2 * setting.groups; i < std::ssize(objects.data.samples); ++i)
          rates[way] += 1.0 * objects.novelty(detector, i, ways[way]).unknown / (kDraws * kTested);
      }
    }
    CAPTURE(setting.groups);
    CHECK(std::ranges::max(rates) <= kRate);
    if (setting.groups == 60) CHECK(std::ranges::min(rates) >= kRate / 3);  // not uselessly high
  }
}

TEST_CASE("features far from all are unknown, even in the direction of a class") {
  Objects objects(40, 2, 600, 1, 2);
  const NoveltyDetector detector = objects.fit(78, 0.02);
  CHECK(detector.centres.factor.shape() == Shape{512, 512});
  CHECK(!objects.novelty(detector, 79, {0}).unknown);
  for (const float factor : {10.0F, 1e30F}) {
    for (float& feature : objects.rows[objects.data.samples[79].images[0]]) feature *= factor;
    const Novelty far = objects.novelty(detector, 79, {0});
    CHECK((far.unknown && std::isfinite(far.value)));
  }
}

TEST_CASE("evaluate sets unknown classes apart, and predict decides as it did") {
  for (const char* recipe : {"paper", "adaptive"}) {
    UnknownJob job(recipe);
    job.objects.write(job.folder, 4, job.options);
    const Results results = job::evaluate(job.options);
    const auto json = nlohmann::json::parse(results_json(results));
    const auto before = nlohmann::json::parse(results_json(job.trained));
    CHECK(json["policies"] == before["policies"]);
    CHECK(json["novelty"] == before["novelty"]);
    CHECK(!before.contains("unknown"));
    CHECK((json["unknown"]["samples"] == 60 && json["unknown"]["groups"] == 30));
    CHECK(json["unknown"]["caught"] > 0.9);
    CHECK(json["unknown"]["auroc"]["novelty"] > 0.99);
    for (const char* metric : {"entropy", "nll", "brier", "mcd", "gradnorm"})
      CHECK(json["unknown"]["caught_at_rate"].contains(metric));
    const std::string page = make_report(results, nullptr).html;
    CHECK((page.find("&#60;b&#62;odd") != page.npos && page.find("<b>odd") == page.npos));

    Predictor predictor = job::predict({.model = job.options.model, .device = "cpu"});
    const auto check = [&](const SampleSet& set, const std::map<Index, Novelty>& evaluated) {
      for (const auto& [sample, novelty] : evaluated) {
        const Answer answer = job.predict(predictor, set.samples[sample].name);
        CHECK(answer.novelty == novelty.value);
        CHECK(answer.decision == (novelty.unknown ? "unknown" : "answer"));
      }
    };
    check(results.set, results.overall.novelty);
    check(results.unknown->set, results.unknown->novelty);
    CHECK(fails_with("has no class", [&] { job::select(job.options); }));
  }
}

TEST_CASE("unknown classes alone give the same share caught, and no AUROC") {
  UnknownJob job("adaptive");
  job.objects.write(job.folder, 4, job.options);
  const auto mixed = nlohmann::json::parse(results_json(job::evaluate(job.options)))["unknown"];
  CHECK(mixed["answered"].get<double>() == doctest::Approx(1 - mixed["caught"].get<double>()));

  std::erase_if(job.objects.data.samples, [](const Sample& sample) { return sample.label < 3; });
  job.objects.write(job.folder, 4, job.options);
  job.options.out = job.folder.path() / "alone";
  const Results results = job::evaluate(job.options);
  const auto json = nlohmann::json::parse(results_json(results));
  CHECK(json["policies"].empty());
  CHECK(json["unknown"]["auroc"]["novelty"].is_null());
  for (const char* key : {"samples", "answered", "caught", "caught_interval", "classes"})
    CHECK(json["unknown"][key] == mixed[key]);
  CHECK(results_text(results).find("Caught: ") != std::string::npos);
  CHECK(fs::exists(job.folder.path() / "alone/tables/novelty.csv"));
}

TEST_CASE("select changes the rate, keeps it, and leaves a folder that is still ours") {
  UnknownJob job("adaptive");
  const fs::path model = model_folder(job.options.model);
  const double usual = read_model(model).detector->threshold;
  job.options.settings.unknown_rate = 0.3;
  CHECK(job::select(job.options).detector->threshold < usual);
  job.options.settings.unknown_rate = 0;
  job::select(job.options);
  job.options.settings.unknown_rate.reset();
  job::select(job.options);
  CHECK(std::isinf(read_model(model).detector->threshold));

  // Other centres rename the file of tensors.
  const std::vector<fs::path> files = files_under(model);
  Objects more(160, 4, 24, 1.5, 1);

  Model changed = read_model(model);
  changed.detector = std::make_shared<NoveltyDetector>(more.fit(300, 0.02));
  update_model(model, changed);
  CHECK((files_under(model) != files && files_under(model).size() == files.size()));
  job.options.out = std::exchange(job.options.model, "");
  job::run(job.options);
  CHECK(files_under(model).size() == files.size());
}

TEST_CASE("an older model has no novelty, until select is run on it") {
  const TemporaryFolder folder;
  fs::copy(fixture("recipes/models/v3-trained"), folder.path() / "model");
  const JobOptions options = {.data = fixture("recipes/models/data"),
                              .model = folder.path() / "model",
                              .weights = fixture("weights_tools/files/version-1.safetensors"),
                              .device = "cpu",
                              .no_cache = true};
  const auto first_answer = [&] {
    const Dataset data = read_dataset(options.data);
    return job::predict(options).give(
        {{data.views[0], {data.image(0, 0)->path}}, {data.views[1], {data.image(0, 1)->path}}});
  };
  const Answer old = first_answer();
  CHECK((!old.novelty && old.decision == "answer"));
  job::select(options);
  CHECK(first_answer().novelty.has_value());
}

}  // namespace mvtta::test

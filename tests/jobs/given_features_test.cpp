// --features: jobs on a table of the user's own features.
#include <doctest/doctest.h>

#include <bit>
#include <cmath>

#include "core/random.h"
#include "features/feature_table.h"
#include "formats/npy.h"
#include "jobs/jobs.h"
#include "report/summary.h"
#include "support/files.h"

namespace mvtta::test {
namespace {

using Rows = std::vector<std::vector<double>>;

// For 0, and for numbers of ordinary size that float16 holds exactly.
std::uint16_t as_half(double value) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (value == 0) return 0;
  return (bits >> 16 & 0x8000) | ((bits >> 23 & 255) - 112) << 10 | (bits >> 13 & 1023);
}

template <class T>
std::string bytes(T value) {
  return std::string(bytes_of<T>({&value, 1}));
}

// `type` is such as "<f4".
std::string npy(const Rows& rows, const std::string& type = "<f4", bool fortran = false,
                char version = 1) {
  const std::size_t width = rows.front().size();
  const std::string header =
      concat("{'descr': '", type, "', 'fortran_order': ", fortran ? "True" : "False",
             ", 'shape': (", rows.size(), ", ", width, "), }\n");
  std::string file = concat(
      "\x93NUMPY", version, '\0',
      version == 1 ? bytes<std::uint16_t>(header.size()) : bytes<std::uint32_t>(header.size()),
      header);
  for (std::size_t i = 0; i < rows.size() * width; ++i) {
    const double x = fortran ? rows[i % rows.size()][i / rows.size()] : rows[i / width][i % width];
    std::string value = type[2] == '2'   ? bytes(as_half(x))
                        : type[2] == '4' ? bytes(static_cast<float>(x))
                                         : bytes(x);
    if (type[0] == '>') std::ranges::reverse(value);
    file += value;
  }
  return file;
}

// 60 samples of 3 classes, each with 2 views, and a manifest without paths. A class raises every
// third feature.
struct FeatureJob {
  static constexpr Index kWidth = 21;
  TemporaryFolder folder;
  Rows rows = draw(1);
  JobOptions options = {.device = "cpu"};

  FeatureJob() {
    std::string manifest = "sample,label,view\n";
    for (Index i = 0; i < 120; ++i)
      manifest += concat('s', i / 2, ",c", i / 2 % 3, i % 2 == 0 ? ",front\n" : ",side\n");
    options.data = folder.write("manifest.csv", manifest);
    save(npy(rows));
  }

  static Rows draw(std::uint64_t seed) {
    Random random(seed);
    Rows rows(120);
    for (Index i = 0; i < 120; ++i) {
      for (Index d = 0; d < kWidth; ++d)
        rows[i].push_back((random.below(512) - 256 + 200 * (d % 3 == i / 2 % 3)) / 256.0);
    }
    return rows;
  }

  void save(const std::string& file) { options.reading.features = folder.write("f.npy", file); }

  // Runs the job, and makes the options name its model.
  Results run_and_keep() {
    options.out = folder.path() / "out";
    Results results = job::run(options);
    options.model = std::exchange(options.out, "");
    return results;
  }

  bool refuses(const std::string& file, const std::string& why) {
    save(file);
    return fails_with(why, [&] { job::run(options); });
  }
};

}  // namespace

TEST_CASE("the features that embed writes give the results of the images themselves") {
  const TemporaryFolder folder;
  JobOptions images = {.data = fixture("recipes/models/data"),
                       .settings = {.epochs = 2, .metrics = {"entropy", "mcd", "gradnorm"}},
                       .folds = 3,
                       .weights = fixture("weights_tools/files/version-1.safetensors"),
                       .device = "cpu",
                       .no_cache = true,
                       .out = folder.path() / "f.npy"};
  job::embed(images);
  JobOptions features = images;
  features.reading.features = images.out;
  images.out = features.out = features.weights = "";
  CHECK(predictions_csv(job::run(features)) == predictions_csv(job::run(images)));
}

TEST_CASE_FIXTURE(FeatureJob, "every float type, order and version holds the same features") {
  char version = 0;
  for (const std::string type : {"<f2", ">f2", "<f4", ">f4", "<f8", ">f8"}) {
    for (const bool fortran : {false, true}) {
      version = static_cast<char>(version % 3 + 1);
      const FeatureTable table(folder.write("f.npy", npy(rows, type, fortran, version)), 120);
      Rows found;
      for (Index row = 0; row < 120; ++row) found.push_back(widen(table[row].values()));
      CHECK(found == rows);
    }
  }
  const Tensor pooled({2, 3, 1, 1}, {1, 2, 3, 4, 5, 6});
  write_npy(options.reading.features, pooled);
  CHECK(FeatureTable(options.reading.features, 2)[1].values() == std::vector<float>{4, 5, 6});
}

TEST_CASE_FIXTURE(FeatureJob, "a file that is not a finite row for each image is refused") {
  const auto with = [&](double value) {
    Rows changed = rows;
    changed[7][3] = value;
    return npy(changed, "<f8");
  };
  CHECK(refuses(with(NAN), "f.npy: row 7 has a NaN in column 3"));
  CHECK(refuses(with(NAN), "manifest row 9"));
  CHECK(refuses(with(-INFINITY), "row 7 has an infinity"));
  CHECK(refuses(with(1e300), "too large for float32"));
  CHECK(refuses(npy({rows.begin() + 1, rows.end()}), "it has 119 rows of features, but needs 120"));
  CHECK(refuses(npy(Rows(kWidth, std::vector<double>(120))), "transposed"));
  CHECK(refuses(npy(Rows(120)), "0 columns"));
  CHECK(refuses(npy(rows, "<i4"), "whole numbers"));
  CHECK(refuses(npy(rows).substr(0, 999), "cut short"));
  CHECK(refuses(npy(rows, "<f4", false, 4), "version"));
  CHECK(refuses("PK\3\4", "numpy.save"));
  CHECK(refuses(npy_header({60, 2, 1, 2}) + std::string(960, '\0'), "its shape is [60, 2, 1, 2]"));
}

TEST_CASE_FIXTURE(FeatureJob, "what needs a backbone says why it is off") {
  options.settings.epochs = 1;
  const Results results = run_and_keep();
  CHECK(paper_metrics_in(results.overall) == Names{"entropy", "nll", "brier", "mcd", "gradnorm"});
  CHECK(results.notes().back().starts_with("ODIN (odin) is off"));
  CHECK(Settings{.metrics = {"entropy"}, .given_features = true}.notes_on_metrics().empty());
  CHECK(fails_with("no backbone", [&] { job::predict(options).give({{"front", {"photo.jpg"}}}); }));
  options.settings.metrics = {"odin"};
  CHECK(fails_with("is off", [&] { job::run(options); }));
  CHECK(fails_with("is off", [&] { job::select(options); }));
  options.settings = {.finetune = "all"};
  CHECK(fails_with("--finetune is off", [&] { job::run(options); }));
  options.reading.features.clear();
  CHECK(fails_with("trained on --features", [&] { job::evaluate(options); }));
}

TEST_CASE("a model of given features evaluates and predicts as its run did") {
  for (const char* recipe : {"paper", "adaptive"}) {
    FeatureJob job;
    job.options.settings.recipe = recipe;
    const Results results = job.run_and_keep();
    CHECK(results.overall.policy("all_views").accuracy > 0.9);
    job.save(npy(job.rows, ">f2", /*fortran=*/true));
    CHECK(predictions_csv(job::evaluate(job.options)) == predictions_csv(results));

    Predictor predictor = job::predict(job.options);
    for (const Decision& decision : results.overall.policy(results.headline).decisions) {
      const Index row = 2 * decision.sample;
      const Answer answer =
          predictor.give({{"front", {job.folder.write("front.npy", npy({job.rows[row]}))}},
                          {"side", {job.folder.write("side.npy", npy({job.rows[row + 1]}))}}});
      CHECK(answer.views_used.size() == decision.views.size());
      CHECK(answer.probability == doctest::Approx(decision.probability).epsilon(1e-5));
    }
    job.save(npy(Rows(120, {1, 2})));
    CHECK(fails_with("2 columns, but the model was trained on 21",
                     [&] { job::evaluate(job.options); }));
  }
}

TEST_CASE_FIXTURE(FeatureJob, "identical rows are treated as identical images are") {
  rows[10][0] = 0.0;
  rows[101] = rows[10];
  rows[101][0] = -0.0;
  save(npy(rows));
  options.settings.epochs = 1;
  const SampleSet set = job::run(options).set;
  CHECK(set.samples[5].group == set.samples[50].group);
  CHECK(count_groups(set, all_samples(set)) == 59);

  for (Index row = 1; row < 60; row += 2) rows[row].assign(kWidth, 0);
  CHECK(refuses(npy(rows), "occurs 30 times"));
}

TEST_CASE_FIXTURE(FeatureJob, "a model knows its samples after rounding, but not by name alone") {
  options.settings.epochs = 1;
  run_and_keep();
  Random random(3);
  for (std::vector<double>& row : rows) {
    for (double& value : row) value *= random.uniform(0.99, 1.01);
  }
  save(npy(rows));
  const Results rounded = job::evaluate(options);
  const SplitSizes sizes = rounded.overall.samples;
  CHECK((sizes.train == 36 && sizes.validation == 12 && sizes.test == 12));
  CHECK(rounded.notes().size() == 1);  // on ODIN
  save(npy(draw(2)));
  const Results others = job::evaluate(options);
  CHECK(others.overall.samples.test == 60);
  CHECK(others.notes().front().starts_with("48 sample(s) are named as one that the model was"));

  // Here all rows lie within 2% of one another.
  const auto save_shifted = [&](Rows some) {
    for (std::vector<double>& row : some) row[0] += 500;
    save(npy(some));
  };
  save_shifted(draw(1));
  options.model.clear();
  run_and_keep();
  save_shifted(draw(2));
  CHECK(job::evaluate(options).overall.samples.test == 60);
}

// The model was trained on these features as float64, with the adaptive recipe. Never rewrite it.
TEST_CASE("a model of format version 3 finds its test samples among features as float16") {
  const Results results =
      job::evaluate({.data = fixture("recipes/models/data"),
                     .reading = {.features = fixture("recipes/models/features.npy")},
                     .model = fixture("recipes/models/v3-features"),
                     .device = "cpu"});
  CHECK((results.overall.samples.train == 6 && results.overall.samples.validation == 2));
  const Decisions& answers = results.overall.policy("adaptive").decisions;
  REQUIRE(answers.size() == 2);
  CHECK(answers[0].probability == doctest::Approx(0.750175).epsilon(1e-4));
}

TEST_CASE_FIXTURE(FeatureJob, "the paper's head learns from features of any size and offset") {
  options.settings.metrics = {"entropy"};
  for (const auto& [factor, offset] : {std::pair(1e-5, 0.0), {1e10, 0.0}, {0.01, 20.0}}) {
    Rows changed = rows;
    for (std::vector<double>& row : changed) {
      for (double& value : row) value = factor * value + offset;
    }
    save(npy(changed));
    CHECK(job::run(options).overall.policy("all_views").accuracy > 0.9);
  }
}

TEST_CASE_FIXTURE(FeatureJob, "no output replaces the features") {
  options.reading.features = folder.write("out/results.json", npy(rows));
  options.force = true;
  CHECK(fails_with("this command reads it", [&] { run_and_keep(); }));
  CHECK(read_file(options.reading.features) == npy(rows));
}

TEST_CASE_FIXTURE(FeatureJob, "a manifest that is written for features keeps their order") {
  options.data = folder.write("m.csv", "sample,label,view\n9,a,x\n1,b,x\n1,b,y\n9,a,y\n");
  const fs::path copy = folder.path() / "copy.csv";
  write_manifest(copy, read_dataset(options.data, options.reading));
  CHECK(read_file(copy) == "sample,label,view,path\n9,a,x,\n1,b,x,\n1,b,y,\n9,a,y,\n");
  CHECK(manifest_keeps_rows(read_dataset(copy, options.reading)));
  options.reading.default_view = "y";
  CHECK(!manifest_keeps_rows(read_dataset(copy, options.reading)));
}

TEST_CASE_FIXTURE(FeatureJob, "a folder has the rows of the manifest that is written for it") {
  // The first sample lacks the middle view, so the rows cannot simply go sample by sample.
  for (const std::string file : {"a/1/x", "a/1/z", "b/2/x", "b/2/y", "b/2/z"})
    folder.write("tree/" + file + ".png", "");
  options.data = folder.path() / "tree";
  const Dataset tree = read_dataset(options.data);
  write_manifest(folder.path() / "copy.csv", tree);
  const Dataset copy = read_dataset(folder.path() / "copy.csv");
  CHECK(copy.views == tree.views);
  for (Index row = 0; row < 5; ++row)
    CHECK(fs::equivalent(copy.images.at(row).path, tree.images.at(row).path));

  options.reading.default_view = "z";
  CHECK(refuses(npy({rows.begin(), rows.begin() + 5}), "`z` changes the order of its rows"));
}

}  // namespace mvtta::test

// What a study needs: each class, several seeds, two results compared, logits.csv and LaTeX.
#include <doctest/doctest.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/random.h"
#include "formats/csv.h"
#include "formats/npy.h"
#include "jobs/jobs.h"
#include "recipes/recipe.h"
#include "report/draw/latex.h"
#include "report/results_json.h"
#include "support/files.h"

namespace mvtta::test {
namespace {

nlohmann::json json_of(const Results& results) {
  return nlohmann::json::parse(results_json(results));
}

// Noisy features of 90 samples in groups of two, with names that CSV must take care of. The first
// sample lacks the first extra view.
struct Study {
  TemporaryFolder folder;
  JobOptions options = {.settings = {.epochs = 3}, .device = "cpu", .out = folder.path() / "out"};

  Study() {
    const Names classes = {"=a", "b, \"c\"", "d"};
    const Names views = {"T1", "T1 + Gd", "top"};
    Random random(5);
    std::vector<float> features;
    std::string manifest = "sample,label,view,group\n";
    for (Index i = 89; i >= 0; --i) {
      for (Index view = 0; view < 3; ++view) {
        if (i == 0 && view == 1) continue;
        manifest += csv_row({i, classes[i / 2 % 3], views[view], i / 2});
        for (Index d = 0; d < 6; ++d) features.push_back(random.uniform() + 0.4 * (d == i / 2 % 3));
      }
    }
    options.data = folder.write("manifest.csv", manifest);
    options.reading.features = folder.path() / "f.npy";
    write_npy(options.reading.features, Tensor({269, 6}, features));
  }

  fs::path out(const std::string& name) const { return fs::path(options.out) / name; }
};

// For a folder of results that holds only these answers.
std::string saved_answers(const TemporaryFolder& folder, const std::string& name,
                          const std::string& rows) {
  const std::string header = "sample,group,label,prediction,views_used\n";
  return folder.write(name + "/predictions.csv", header + rows).parent_path();
}

}  // namespace

TEST_CASE("each class has its counts, and no share where there is nothing to count") {
  const TemporaryFolder folder;
  std::string table = "sample,label,view,split,group,logit:a,logit:b,logit:c\n";
  for (const char* row : {"1,a,@,train,1,1,0,0", "2,a,@,val,2,1,0,0", "3,a,@,test,3,1,0,0",
                          "4,a,@,test,3,1,0,0", "5,a,@,test,4,0,0,1", "6,b,@,test,5,1,0,0"}) {
    for (const char* view : {"front", "side"}) table += std::string(row).replace(4, 1, view) + '\n';
  }
  const auto classes = json_of(job::score({.data = folder.write("l.csv", table)}))["per_class"];
  CHECK(classes["a"]["samples"] == 3);
  CHECK(classes["a"]["groups"] == 2);
  CHECK(classes["a"]["recall"] == 2.0 / 3);
  CHECK(classes["a"]["precision"] == 2.0 / 3);
  CHECK(classes["b"]["recall"] == 0);
  CHECK(classes["b"]["precision"].is_null());
  CHECK(classes["c"]["recall_interval"].is_null());
  CHECK(classes["c"]["predicted"] == 1);
  CHECK(classes["c"]["precision"] == 0);
}

TEST_CASE("each seed gives what a run with that seed gives") {
  for (const char* recipe : {"paper", "adaptive"}) {
    Study study;
    study.options.settings = {.recipe = recipe, .seed = 4, .metrics = {"entropy"}};
    study.options.out = "";
    study.options.folds = study.options.settings.recipe == "paper" ? 0 : 3;
    const auto first = json_of(job::run(study.options));
    study.options.settings.seed = 5;
    const auto second = json_of(job::run(study.options));
    study.options.settings.seed = 4;
    study.options.seeds = 2;
    const auto both = json_of(job::run(study.options));

    CHECK(both["policies"] == first["policies"]);
    const double a = first["policies"]["random_view"]["accuracy"];
    const double b = second["policies"]["random_view"]["accuracy"];
    const auto& spread = both["seeds"]["policies"]["random_view"]["accuracy"];
    REQUIRE(a != b);
    CHECK(spread["values"] == nlohmann::json{a, b});
    CHECK(spread["mean"].get<double>() == doctest::Approx((a + b) / 2));
    CHECK(spread["std"].get<double>() == doctest::Approx(std::abs(a - b) / std::sqrt(2)));
  }
}

TEST_CASE("scoring the logits of a run, or of a fold, gives its figures exactly") {
  Study study;
  const auto whole = json_of(job::run(study.options));
  const auto scored = json_of(job::score({.data = study.out("logits.csv")}));
  for (const char* key : {"views", "policies", "per_class", "groups", "paper_protocol_accuracy"})
    CHECK(scored[key] == whole[key]);

  study.options.folds = 3;
  const auto folds = json_of(job::run(study.options))["folds"];
  CHECK(json_of(job::score({.data = study.out("logits-fold-2.csv")}))["policies"] ==
        folds[1]["policies"]);
  CHECK(!fs::exists(study.out("logits.csv")));

  study.folder.write("out/logits-fold-1.csv", "edited");
  CHECK(fails_with("it has been edited", [&] { job::run(study.options); }));
}

TEST_CASE("a user's own logits.csv stays, and stops no run") {
  Study study;
  study.folder.write("out/logits.csv", "mine");
  job::run(study.options);
  study.options.model = study.out("model");
  job::evaluate(study.options);
  CHECK(read_file(study.out("logits.csv")) == "mine");
  study.options.force = true;
  job::evaluate(study.options);
  CHECK(read_file(study.out("logits.csv")).starts_with("sample,"));
  study.options.no_logits = true;
  job::evaluate(study.options);
  CHECK(!fs::exists(study.out("logits.csv")));
}

TEST_CASE("a column that the options name in full keeps that name") {
  Study study;
  const auto run = json_of(job::run(study.options))["policies"];
  const auto scored = json_of(
      job::score({.data = study.out("logits.csv"),
                  .settings = {.metrics = {"u:mcd", "u:entropy"}, .metric = "u:mcd"}}))["policies"];
  CHECK(scored["u:mcd"] == run["mcd"]);
  CHECK(scored["u:entropy"] == run["entropy"]);
}

TEST_CASE("evaluate writes the logits that run wrote") {
  for (const char* recipe : {"paper", "adaptive"}) {
    Study study;
    study.options.settings = {.recipe = recipe};
    job::run(study.options);
    const std::string of_run = read_file(study.out("logits.csv"));
    fs::remove(study.out("logits.csv"));
    study.options.model = study.out("model");
    job::evaluate(study.options);
    CHECK(read_file(study.out("logits.csv")) == of_run);
  }
}

TEST_CASE("ODIN is written where it decides something, and serves no other split") {
  const TemporaryFolder folder;
  const auto whole =
      json_of(job::run({.data = fixture("recipes/models/data"),
                        .settings = {.epochs = 2},
                        .weights = fixture("weights_tools/files/version-1.safetensors"),
                        .device = "cpu",
                        .no_cache = true,
                        .out = folder.path()}));
  JobOptions options = {.data = folder.path() / "logits.csv"};
  CHECK(whole["policies"].contains("odin"));
  CHECK(json_of(job::score(options))["policies"] == whole["policies"]);
  options.reading.columns = {"split="};
  options.folds = 3;
  CHECK(!json_of(job::score(options))["policies"].contains("odin"));
}

TEST_CASE("two results are compared sample by sample, however their files were saved") {
  const TemporaryFolder folder;
  const std::string a = saved_answers(folder, "a", "1,g,x,y,f\n2,g,x,y,f\n3,h,x,x,f\n4,i,x,y,f\n");
  folder.write(
      "b/predictions.csv",
      "\uFEFFSample;Group;Label;Prediction;views_used\r\n4;h;x;z;f\r\n3;h;x;y;f + s + t\r\n"
      "2;g;X;x;f + s\r\n001;g;x;x;f\r\n;;;;\r\n");
  const ResultsComparison found = job::compare_results(a, folder.path() / "b");
  CHECK(found.difference.accuracy.difference == 0.25);
  CHECK(found.difference.views.difference == 0.75);
  CHECK(found.difference.fixed == 2);
  CHECK(found.difference.broken == 1);
  CHECK(found.difference.groups == 2);
  CHECK(found.changed.size() == 4);
  CHECK(found.changed[2].name == "3");

  const auto refuses = [&](const std::string& why, const std::string& rows) {
    return fails_with(why, [&] { job::compare_results(a, saved_answers(folder, "c", rows)); });
  };
  CHECK(refuses("3 only in " + a, "1,g,x,y,f\n"));
  CHECK(refuses("`4` has the label `x`", "1,g,x,y,f\n2,g,x,y,f\n3,h,x,x,f\n4,i,y,y,f\n"));
  CHECK(refuses("two rows", "1,g,x,y,f\n1,g,x,y,f\n"));
}

TEST_CASE("a folder's answers give its own figures, or are refused") {
  Study study;
  study.options.settings = {.recipe = "adaptive"};
  study.options.settings.max_error = 0.4;  // which gives predictions.csv other answers too
  study.options.settings.tau = 0.1;
  study.options.seeds = 2;
  const Results results = job::run(study.options);
  const auto json = json_of(results);
  CHECK(json["seeds"]["answered"]["values"][0] == json["selective"]["answered"]);
  const ResultsComparison comparison = job::compare_results(study.options.out, study.options.out);
  for (const char* note : {"--max-error plays no part", "set by hand", "only the first"})
    CHECK(joined(comparison.notes).find(note) != std::string::npos);
  const PairedDifference& same = comparison.difference;
  CHECK(same.accuracy.first == results.overall.policy("adaptive").accuracy);
  CHECK(same.views.first == results.overall.policy("adaptive").mean_views);
  CHECK(same.accuracy.interval.low < 0);

  const std::string text = read_file(study.out("predictions.csv"));
  write_file(study.out("predictions.csv"), text.substr(0, text.rfind('\n', text.size() - 2)));
  CHECK(fails_with("but results.json has",
                   [&] { job::compare_results(study.options.out, study.options.out); }));
}

TEST_CASE("the held-out figures are also written as LaTeX") {
  Study study;
  study.options.seeds = 2;
  const auto json = json_of(job::run(study.options));
  const auto starts_row = [&](const std::string& file, double accuracy) {
    const std::string row = concat(policy_title("single_view"), " & ", percent_cell(accuracy).text);
    return read_file(study.out(file)).find(row) != std::string::npos;
  };
  CHECK(starts_row("tables/policies.tex", json["policies"]["single_view"]["accuracy"]));
  CHECK(
      starts_row("tables/seeds.tex", json["seeds"]["policies"]["single_view"]["accuracy"]["mean"]));
  study.options.seeds = 1;
  job::run(study.options);
  CHECK(!fs::exists(study.out("tables/seeds.tex")));
}

TEST_CASE("text in LaTeX stays text") {
  const std::string latex = to_latex({"T", {"a"}, {{R"([\input{x}_50% & $#^~--)"}, {"猫\n"}}}, "");
  CHECK(latex.find(R"({[}\textbackslash{}input\{x\}\_50\% \& \$\#\textasciicircum{})"
                   R"(\textasciitilde{}-{}- \\)") != std::string::npos);
  CHECK(latex.find("{{[U+732B]}}") != std::string::npos);
  CHECK(latex.find("猫\n") == std::string::npos);
}

}  // namespace mvtta::test

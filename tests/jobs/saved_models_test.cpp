// Models as the program wrote them, one for each format version. Never rewrite them.
#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "jobs/jobs.h"
#include "jobs/workspace.h"
#include "support/files.h"
#include "weights_tools/weights_file.h"

namespace mvtta::test {

TEST_CASE("a saved model of any version finds its own test samples, and answers as it did") {
  struct Saved {
    std::string version;
    double first, second;  // the probabilities of its two answers
  };
  for (const auto& [version, first, second] :
       {Saved{"v1", 0.920628, 0.945978}, Saved{"v2", 0.920628, 0.945978},
        Saved{"v3", 0.909018, 0.936529}}) {
    const Results results =
        job::evaluate({.data = fixture("recipes/models/data"),
                       .model = fixture("recipes/models/" + version + "-trained"),
                       .weights = fixture("weights_tools/files/version-1.safetensors"),
                       .device = "cpu",
                       .no_cache = true});
    CHECK((results.overall.samples.train == 6 && results.overall.samples.validation == 2));
    const Decisions& answers = results.overall.policy("adaptive").decisions;
    REQUIRE(answers.size() == 2);
    CHECK(results.set.samples[answers[0].sample].name == "s6");
    CHECK(answers[0].probability == doctest::Approx(first).epsilon(1e-4));
    CHECK(answers[1].probability == doctest::Approx(second).epsilon(1e-4));
  }
}

TEST_CASE("select fits a saved model's heads again as they were first fitted") {
  const TemporaryFolder folder;
  SUBCASE("the first edition") {
    fs::copy(fixture("recipes/models/v2-trained"), folder.path() / "model");
  }
  SUBCASE("the second") { fs::copy(fixture("recipes/models/v3-trained"), folder.path() / "model"); }
  const auto policy = [](const Model& model) {
    return model.selected().own_policy->to_json().flatten();
  };
  const nlohmann::json saved = policy(read_model(folder.path() / "model"));
  for (Index time = 0; time < 2; ++time) {  // the first rewrites it in today's format
    const nlohmann::json chosen =
        policy(job::select({.data = fixture("recipes/models/data"),
                            .model = folder.path() / "model",
                            .weights = fixture("weights_tools/files/version-1.safetensors"),
                            .device = "cpu",
                            .no_cache = true}));
    for (const auto& entry : saved.items())
      CHECK_MESSAGE(chosen.at(entry.key()).get<double>() ==
                        doctest::Approx(entry.value().get<double>()).epsilon(1e-2),
                    entry.key());
  }
}

TEST_CASE("each recipe has its own backbone and features, and embed fills the cache with them") {
  CHECK(named_backbone({}) == parse_backbone("resnet50"));
  CHECK(named_backbone({.settings = {.recipe = "adaptive"}}) == parse_backbone("dinov2_s"));
  CHECK(named_backbone({.settings = {.recipe = "adaptive"}, .backbone = "vgg16"}) ==
        parse_backbone("vgg16"));

  const TemporaryFolder folder;
  const Weights weights = seeded_weights(parse_backbone("dinov2_s"), /*tiny=*/true, 1);
  save_weights(folder.path() / "tiny.safetensors", weights);
  JobOptions options = {.data = fixture("recipes/models/data"),
                        .settings = {.recipe = "adaptive"},
                        .weights = folder.path() / "tiny.safetensors",
                        .device = "cpu",
                        .cache = folder.path() / "cache"};
  CHECK(job::embed(options).computed == 20);
  const auto entries = list_cache(options.cache).size();
  options.out = folder.path() / "results";
  const Results results = job::run(options);
  CHECK(list_cache(options.cache).size() == entries + 1);  // that of the pictures' hashes
  CHECK(read_model(options.out).heads[0].inputs() == 20 * feature_count(weights));

  const Results again = job::evaluate(
      {.data = options.data, .model = options.out, .device = "cpu", .no_cache = true});
  CHECK(again.overall.policy("adaptive").decisions[0].probability ==
        doctest::Approx(results.overall.policy("adaptive").decisions[0].probability));
}

}  // namespace mvtta::test

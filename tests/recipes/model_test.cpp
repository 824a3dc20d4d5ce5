#include <doctest/doctest.h>

#include "recipes/adaptive/policy.h"
#include "support/toy_job.h"
#include "weights_tools/weights_file.h"

using namespace mvtta;
using namespace mvtta::test;

namespace {

void replace_in_file(const fs::path& file, const std::string& from, const std::string& to) {
  std::string text = read_file(file);
  REQUIRE(text.find(from) != std::string::npos);
  write_file(file, text.replace(text.find(from), from.size(), to));
}

}  // namespace

TEST_CASE("a copied model finds its weights anew, and refuses others") {
  ToyJob job;
  const TemporaryFolder elsewhere;
  const fs::path same = elsewhere.path() / "same.safetensors";
  const fs::path other = elsewhere.path() / "other.safetensors";
  save_weights(same, job.weights);
  save_weights(other, seeded_weights(parse_backbone("resnet50"), /*tiny=*/true, 2));
  Model model = job.run({.epochs = 1}).model;
  model.weights = record_weights(load_weights(same), job.folder.path() / "gone.safetensors");
  fs::rename(job.save(model), elsewhere.path() / "copy");

  const Model copy = read_model(elsewhere.path() / "copy");
  CHECK(fails_with("give a copy with --weights", [&] { load_model_weights(copy); }));
  CHECK(load_model_weights(copy, same).hash == model.weights.hash);
  CHECK(fails_with("not the weights that the model was trained on",
                   [&] { load_model_weights(copy, other); }));
}

TEST_CASE(
    "a model's own backbone tensors replace the checkpoint's, and get features of their own") {
  ToyJob job;
  const Run run = job.run({.epochs = 1});
  Model model = run.model;
  const Shape shape = job.weights.tensors.at("conv1.weight").shape();
  model.backbone["conv1.weight"] = Random(3).tensor(shape, -0.1, 0.1);
  model = read_model(job.save(model));
  CHECK(tuned_weights(model, job.weights).hash != job.weights.hash);
  Experiment experiment(job.dataset, job.embedder, holdout_split(job.dataset, 0), model);
  CHECK(experiment.evaluate().policies[0].decisions[0].probability !=
        run.results.overall.policies[0].decisions[0].probability);
}

TEST_CASE("a model that is damaged, edited or from a later version is refused by name") {
  ToyJob job;
  const Model model = job.run({.epochs = 1}).model;
  const auto refused = [&](const std::string& from, const std::string& to, const std::string& why) {
    const fs::path folder = job.save(model);
    replace_in_file(folder / "model.json", from, to);
    return fails_with(why, [&] { read_model(folder); });
  };
  CHECK(refused("\"format_version\": 4", "\"format_version\": 99", "needs a newer mvtta"));
  CHECK(refused("\"views\"", "\"wives\"", "not a whole model"));
  CHECK(refused("\"c0\",", "", "do not fit"));
  CHECK(refused("\"c0\",", "\"c1\",", "do not fit"));
  CHECK(refused("\"metrics\": [", "\"metrics\": [], \"was\": [", "lack its `metric`"));
  CHECK(refused("\"recipe\": \"paper", "\"recipe\": \"other", "no recipe"));
  CHECK(refused("\"extra_views\": 1", "\"extra_views\": 0", "do not fit"));
  CHECK(refused("\"dropout\": 0", "\"dropout\": 7", "do not fit"));
  CHECK(refused("\"pair_ranking\": [", "\"pair_ranking\": [7,", "do not fit"));

  const fs::path folder = job.save(model);
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() != ".safetensors") continue;
    std::string bytes = read_file(entry.path());
    bytes[bytes.size() - 4] ^= 1;
    write_file(entry.path(), bytes);
  }
  CHECK(fails_with("is damaged", [&] { read_model(folder); }));
  CHECK(fails_with("not a model's folder", [&] { read_model(folder / "absent"); }));
}

// Every later version must open these. Never rewrite them: add a folder for each new format.
TEST_CASE("the models of format version 1 open whole") {
  const auto backend = open_backend("cpu", Precision::kStrict);
  const std::vector<float> features = {1, -2};
  const auto logits = [&](const Head& head) {
    return head_logits(*backend, head, {features}).values;
  };

  const Model paper = read_model(fixture("recipes/models/v1-paper"));
  CHECK(paper.classes == std::vector<std::string>{"mug", "bowl"});
  CHECK(paper.views == std::vector<std::string>{"front", "side", "top"});
  CHECK((paper.settings.seed == 7 && paper.settings.epochs == 1 && paper.settings.metric == "nll"));
  CHECK((paper.weights.backbone == "resnet50" && paper.weights.hash == "0123" && !paper.upright));
  CHECK(paper.split[1].groups == std::set{hash_of_name("g2")});
  CHECK(paper.white_level == kWhiteLevelOfEachImage);
  CHECK(paper.backbone.at("bn1.bias")[0] == 0.5F);
  CHECK(paper.heads[0].dropout == 0.2F);
  CHECK(logits(paper.head_of(2)) == std::vector{3.0, -1.0});
  const auto& gate = dynamic_cast<const Gate&>(paper.policy());
  CHECK((gate.metric == "nll" && gate.tau == 0.25));
  CHECK(gate.ranking == Ranking{{1, 2}, {2, 1}});

  const Model adaptive = read_model(fixture("recipes/models/v1-adaptive"));
  CHECK(logits(adaptive.head_of(0)) == std::vector{1.0, -2.0});
  CHECK(logits(adaptive.head_of(2)) == std::vector{3.0, -6.0});
  CHECK(adaptive.settings.budget == 1.5);
  const auto& policy = dynamic_cast<const AdaptivePolicy&>(adaptive.policy());
  CHECK(policy.statistics.damping == std::vector{1.0, 0.75, 0.5});
  CHECK(policy.price == 0.125);
  CHECK(policy.best_offer({0.5, 0.5}, 1, {1, 2}).worth == 0.5);
  CHECK(policy.best_offer({0.5, 0.5}, 2, {2}).worth == 0.125);
}

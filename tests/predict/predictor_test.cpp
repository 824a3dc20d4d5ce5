#include <doctest/doctest.h>

#include <iomanip>
#include <sstream>

#include "predict/prediction_stream.h"
#include "support/toy_job.h"

using namespace mvtta;
using namespace mvtta::test;

namespace {

Answer predict_from_files(Predictor& predictor, const std::map<std::string, std::string>& paths) {
  GivenViews views;
  for (const auto& [view, path] : paths) views[view] = {path};
  return predictor.give(views);
}

// Starts with the default view, and answers each request as the data set can.
Answer step_through(Predictor& predictor, const ToyJob& job, Index sample) {
  Answer prediction = predict_from_files(predictor, {{"front", job.path(sample, 0)}});
  while (prediction.next_view) {
    const Index view = position_of(*prediction.next_view, job.dataset.views);
    const std::string path = job.dataset.samples[sample].has(view) ? job.path(sample, view) : "";
    prediction = predict_from_files(predictor, {{job.dataset.views[view], path}});
  }
  return prediction;
}

// A model whose gate always opens, and asks for "top" before "side".
Model curious_model(ToyJob& job) {
  Model model = job.run({.epochs = 1, .metrics = {"entropy"}}).model;
  model.selection->gates[0].ranking = Ranking(3, {2, 1});
  model.selection->gates[0].tau = -1;
  return model;
}

Names replies_to(Predictor& predictor, std::istream& in, const StreamSettings& settings = {}) {
  std::stringstream out;
  serve_predictions(predictor, in, out, settings);
  Names replies;
  for (std::string reply; std::getline(out, reply);) replies.push_back(reply);
  return replies;
}

}  // namespace

TEST_CASE("step by step, the predictor decides as the evaluation does") {
  ToyJob job;
  const std::vector<Settings> cases = {{.metric = "entropy"},
                                       {.metric = "odin"},
                                       {.metric = "mcd"},
                                       {.metric = "gradnorm"},
                                       {.recipe = "adaptive", .budget = 2}};
  Index extra_views = 0;
  for (const Settings& settings : cases) {
    const Run run = job.run(settings);
    Predictor predictor(job.backend, read_model(job.save(run.model)), job.weights);
    for (const Decision& expected : run.results.overall.policy(run.results.headline).decisions) {
      const Answer got = step_through(predictor, job, expected.sample);
      Names views;
      for (const Index view : expected.views) views.push_back(job.dataset.views[view]);
      CHECK(got.views_used == views);
      CHECK(got.label == job.dataset.classes[expected.answer]);
      CHECK(got.probability == doctest::Approx(expected.probability).epsilon(1e-4));
      extra_views += std::ssize(views) - 1;
    }
  }
  CHECK(extra_views > 0);
}

TEST_CASE("the predictor asks for the best view, and for the next if that cannot be taken") {
  ToyJob job;
  Predictor predictor(job.backend, curious_model(job), job.weights);
  const Answer first =
      predict_from_files(predictor, {{"front", job.path(0, 0)}, {"side", job.path(0, 1)}});
  CHECK(first.next_view == "top");
  CHECK(first.views_used == Names{"front"});
  CHECK(first.explanation.find("so the gate opens") != std::string::npos);
  const Answer second = predict_from_files(predictor, {{"top", ""}});
  CHECK(!second.next_view);
  CHECK(second.views_used == Names{"front", "side"});
  const Answer alone =
      predict_from_files(predictor, {{"front", job.path(0, 0)}, {"side", ""}, {"top", ""}});
  CHECK(!alone.next_view);
  CHECK(alone.probabilities == first.probabilities);
}

TEST_CASE("the adaptive predictor keeps a view that it has not asked for until it does") {
  ToyJob job;
  Predictor predictor(job.backend, job.run({.recipe = "adaptive", .budget = 3}).model, job.weights);
  const std::string wanted =
      predict_from_files(predictor, {{"front", job.path(0, 0)}}).next_view.value();
  const Index other = wanted == "side" ? 2 : 1;
  const Answer second =
      predict_from_files(predictor, {{job.dataset.views[other], job.path(0, other)}});
  CHECK(second.views_used == Names{"front"});
  CHECK(second.next_view == wanted);
  const Answer last = predict_from_files(predictor, {{wanted, job.path(0, 3 - other)}});
  CHECK(last.views_used == Names{"front", wanted, job.dataset.views[other]});
  CHECK(!last.next_view);
}

TEST_CASE("the stream outlives bad lines, and never joins a view to the wrong sample") {
  ToyJob job;
  Predictor predictor(job.backend, curious_model(job), job.weights);
  const std::string front = concat(R"({"front": ")", job.path(0, 0), "\"}");
  const std::string top = concat(R"({"top": ")", job.path(0, 2), "\"}");
  const std::vector<std::pair<std::string, std::string>> dialogue = {
      {top, "starts with its default view"},
      {front + '\r', R"("next_view":"top")"},
      {R"({"top": "absent.png"})", "absent.png"},
      {top, R"("views_used":["front","top"],"next_view":null)"},
      {R"({"front": "absent.png"})", "absent.png"},
      {top, "starts with its default view"},
      {front, R"("next_view":"top")"},
      {"{front", "expected an object"},
      {top, "starts with its default view"},
  };
  std::stringstream in;
  std::stringstream out;
  for (const auto& exchange : dialogue) in << exchange.first << "\n\n";
  CHECK(serve_predictions(predictor, in, out) == 6);
  for (const auto& exchange : dialogue) {
    std::string reply;
    std::getline(out, reply);
    CHECK_MESSAGE(reply.find(exchange.second) != std::string::npos, reply);
  }
}

TEST_CASE("a view that was given but not asked for is named") {
  ToyJob job;
  Predictor predictor(job.backend, curious_model(job), job.weights);
  const Answer answer = predict_from_files(
      predictor, {{"front", job.path(0, 0)}, {"side", job.path(0, 1)}, {"top", job.path(0, 2)}});
  CHECK(answer.views_ignored == Names{"side"});
  CHECK(predict_from_files(predictor, {{"top", ""}}).views_ignored.empty());
}

TEST_CASE("only a policy that reads no uncertainty starts without the default view") {
  ToyJob job;
  Predictor gate(job.backend, curious_model(job), job.weights);
  CHECK(fails_with("cannot be missing", [&] { predict_from_files(gate, {{"front", ""}}); }));

  Predictor adaptive(job.backend, job.run({.recipe = "adaptive", .tau = -1}).model, job.weights);
  CHECK(predict_from_files(adaptive, {{"front", ""}}).next_view == "side");
  CHECK(predict_from_files(adaptive, {{"top", job.path(0, 2)}}).views_used == Names{"top"});
  const Answer last = predict_from_files(adaptive, {{"side", job.path(0, 1)}});
  CHECK(last.views_used == Names{"top", "side"});
  CHECK(!last.next_view);
  CHECK(fails_with("none of the views", [&] {
    predict_from_files(adaptive, {{"front", ""}, {"side", ""}, {"top", ""}});
  }));
}

TEST_CASE("samples that are interleaved under ids get the answers that they get alone") {
  ToyJob job;
  Predictor predictor(job.backend, curious_model(job), job.weights);
  const std::vector<Index> samples = {0, 3, 4, 5, 6};
  const Names ids = {"1", R"("1")", "2.5", R"("a b")", "null"};
  std::stringstream in;
  for (const Index view : {0, 2, 1}) {
    for (Index i = 0; i < 5; ++i) {
      in << R"({"id": )" << ids[i] << ", " << std::quoted(job.dataset.views[view]) << ": "
         << std::quoted(job.path(samples[i], view)) << "}\n";
    }
    in << R"({"id": "stranger", "top": 7})" << '\n';
  }
  const Names replies = replies_to(predictor, in);
  for (Index i = 0; i < 5; ++i) {
    const Answer alone = step_through(predictor, job, samples[i]);
    CHECK(replies[6 + i] == concat(R"({"id":)", ids[i], ',',
                                   prediction_json(predictor.model(), alone, false).substr(1)));
    CHECK(replies[12 + i].find(R"("views_ignored":["side"])") != std::string::npos);
  }
  CHECK(replies[5].starts_with(R"({"id":"stranger","error":"expected an object)"));
}

TEST_CASE("past its memory, a stream forgets the samples that have waited longest") {
  ToyJob job;
  Predictor predictor(job.backend, curious_model(job), job.weights);
  std::stringstream in;
  for (Index id = 0; id < 50; ++id)
    in << R"({"id": )" << id << R"(, "front": )" << std::quoted(job.path(0, 0)) << "}\n";
  for (const Index id : {0, 48})
    in << R"({"id": )" << id << R"(, "top": )" << std::quoted(job.path(0, 2)) << "}\n";
  const Names replies = replies_to(predictor, in, {.waiting_bytes = 20'000});
  CHECK(replies[50].starts_with(R"({"id":0,"error")"));
  CHECK(replies[51].starts_with(R"({"id":48,"label")"));
}

#include "mvtta/classifier.h"

#include <doctest/doctest.h>

#include "predict/prediction_stream.h"
#include "support/toy_job.h"
#include "weights_tools/weights_file.h"

namespace mvtta::test {
namespace {

TEST_CASE("the library answers as the predictor does, from files and from frames") {
  ToyJob job;
  const fs::path weights_path = job.folder.path() / "tiny.safetensors";
  save_weights(weights_path, job.weights);
  Model model = job.run({}).model;
  model.weights.hash = hash_weights(job.weights);
  Predictor predictor(job.backend, model, job.weights);
  Classifier classifier(job.save(model), {weights_path, "cpu"});
  CHECK(classifier.views() == model.views);

  for (Index sample = 0; sample < 45; ++sample) {
    const Answer expected = predictor.give({{"front", {job.path(sample, 0)}}});
    const DecodedImage image = decode_image(read_file(job.path(sample, 0)));
    const Frame frame{8, 8, {image.pixels.get(), 8 * 8 * 3}};
    CHECK(classifier.give("front", frame).probabilities == expected.probabilities);
    CHECK(classifier.give("front", job.path(sample, 0)).next_view == expected.next_view);
    classifier.skip("side");
    CHECK(!classifier.skip("top").next_view);
  }

  CHECK_THROWS_AS(classifier.give("front", Frame{8, 8, {}}), std::runtime_error);
  CHECK_THROWS_AS(classifier.give("side", job.path(0, 1)), std::runtime_error);  // of no sample
}

}  // namespace
}  // namespace mvtta::test

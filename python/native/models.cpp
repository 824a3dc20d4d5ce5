// Networks and models at work: features of pictures, fitting, and answering.
#include <mutex>

#include "core/progress.h"
#include "core/threads.h"
#include "images/image_formats.h"
#include "jobs/in_memory.h"
#include "jobs/jobs.h"
#include "native.h"

namespace mvtta::python {
namespace {

// A path, or pixels [height, width, 1 or 3].
using GivenPicture = std::variant<nb::bytes, In<std::uint8_t, 3>, In<std::uint16_t, 3>>;

job::Picture borrow(const nb::bytes& path) { return text_of(path); }

// The array must outlive the picture, since nothing is copied.
template <class Value>
job::Picture borrow(const In<Value, 3>& array) {
  const auto size = [&](int axis) { return static_cast<Index>(array.shape(axis)); };
  check_image_size(size(1), size(0));
  Decoded<Value> image{{size(1), size(0), size(2), /*deep=*/sizeof(Value) > 1}};
  image.pixels.reset(array.data(), [](const Value*) {});
  return job::Pixels(image);
}

job::Picture picture_of(const GivenPicture& given) {
  return std::visit([](const auto& kind) { return borrow(kind); }, given);
}

nb::object embed_pictures(const JobOptions& options, const std::vector<GivenPicture>& given) {
  std::vector<job::Picture> pictures(given.size());
  std::ranges::transform(given, pictures.begin(), picture_of);
  const Tensor features = without_gil([&] { return job::embed_pictures(options, pictures); });
  return to_numpy<float>({features.values().begin(), features.values().end()},
                         {given.size(), static_cast<std::size_t>(features.shape()[1])});
}

nb::object embed_data(const JobOptions& options) {
  std::vector<float> features;
  std::vector<std::size_t> shape;
  without_gil([&] {
    job::embed(options, [&](const FloatRows& rows) {
      shape = {rows.size(), rows.empty() ? 0 : rows.front().size()};
      features.reserve(shape[0] * shape[1]);
      for (const std::span<const float> row : rows) append(features, row);
    });
  });
  return to_numpy(std::move(features), shape);
}

// Writes the model to --out.
void fit(const JobOptions& options, const SampleSet& set) {
  OutputFolder out(options.out, "model");
  write_model(out, "", job::fit(options, set));
  out.commit();
}

// A Predictor that any thread may call, one after another.
class SharedPredictor {
 public:
  explicit SharedPredictor(const JobOptions& options)
      : predictor_(job::predict(options)), threads_(thread_count()) {}

  const Model& model() const { return predictor_.model(); }

  Answer give(const GivenViews& views) {
    const std::lock_guard lock(mutex_);
    set_thread_count(threads_);
    return predictor_.give(views, present_);
  }

  void forget() {
    const std::lock_guard lock(mutex_);
    present_ = {};
  }

 private:
  Predictor predictor_;
  OpenSample present_;
  Index threads_;
  std::mutex mutex_;
};

Answer give_picture(SharedPredictor& predictor, const std::string& view,
                    const GivenPicture& given) {
  const job::Picture picture = picture_of(given);
  GivenView source;
  if (const auto* pixels = std::get_if<job::Pixels>(&picture)) {
    source.frame = [pixels](const Preprocessing& how) { return job::prepared(*pixels, how); };
  } else {
    source.file = std::get<std::string>(picture);
  }
  return without_gil([&] { return predictor.give({{view, source}}); });
}

Answer give_features(SharedPredictor& predictor, const std::string& view, const In<float, 1>& row) {
  return predictor.give({{view, {.features = {row.data(), row.data() + row.size()}}}});
}

// Features [samples, views, features], where a view that is missing is NaN.
std::vector<Answer> answer_each(SharedPredictor& predictor, const In<float, 3>& features) {
  const Names& views = predictor.model().views;
  const std::size_t width = features.shape(2);
  std::vector<Answer> answers;
  Progress progress("Answering", features.shape(0));
  for (std::size_t i = 0; i < features.shape(0); ++i, progress.advance()) {
    GivenViews given;
    for (std::size_t view = 0; view < views.size(); ++view) {
      std::vector<float>& row = given[views[view]].features;
      if (view >= features.shape(1) || std::isnan(features(i, view, 0))) continue;
      row.assign(&features(i, view, 0), &features(i, view, 0) + width);
    }
    answers.push_back(naming_file(concat("sample ", i), [&] { return predictor.give(given); }));
  }
  return answers;
}

}  // namespace

void bind_models(nb::module_& module) {
  module.def("embed_pictures", embed_pictures);
  module.def("embed_data", embed_data);
  module.def("fit", fit, WithoutGil());
  nb::class_<Answer>(module, "Answer")
      .def_ro("label", &Answer::label)
      .def_ro("probability", &Answer::probability)
      .def_ro("probabilities", &Answer::probabilities)
      .def_ro("views_used", &Answer::views_used)
      .def_ro("views_ignored", &Answer::views_ignored)
      .def_ro("next_view", &Answer::next_view)
      .def_ro("decision", &Answer::decision)
      .def_ro("novelty", &Answer::novelty)
      .def_ro("explanation", &Answer::explanation);
  using Self = SharedPredictor;
  nb::class_<Self>(module, "Predictor")
      .def(nb::init<const JobOptions&>(), WithoutGil())
      .def("classes", [](const Self& self) { return self.model().classes; })
      .def("views", [](const Self& self) { return self.model().views; })
      .def("upright", [](const Self& self) { return self.model().upright; })
      .def("takes_features", [](const Self& self) { return self.model().settings.given_features; })
      .def("forget", &Self::forget, WithoutGil())
      .def("give_picture", give_picture)
      .def("give_features", give_features, WithoutGil())
      .def("answer_each", answer_each, WithoutGil());
}

}  // namespace mvtta::python

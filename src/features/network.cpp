#include "features/network.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <new>

#include "core/error.h"
#include "core/threads.h"

namespace mvtta {
namespace {

// Decodes a batch from image `first` on into the session's input, on all threads. Where the images
// run out, the last one fills the batch.
void load_batch(Session& session, const ImageStream& images, Index first, Index batch,
                std::vector<std::uint8_t>& pixels) {
  const Index image_bytes = std::ssize(pixels) / batch;
  const Index count = std::min(batch, images.count - first);
  const auto place = [&](Index i) {
    return std::span(pixels).subspan(i * image_bytes, image_bytes);
  };
  parallel_for(count, [&](Index i) { images.load(first + i, place(i)); });
  for (Index i = count; i < batch; ++i) std::ranges::copy(place(count - 1), place(i).begin());
  session.write("pixels", pixels);
}

}  // namespace

void require_finite(const std::string& name, const Tensor& result) {
  if (std::ranges::all_of(result.values(), [](float x) { return std::isfinite(x); })) return;
  fail("the network gives a NaN or an infinity in its ", name,
       ": the weights are damaged or diverged in training, or their std is wrong");
}

Network::Network(Backend& backend, Weights weights, Index batch)
    : backend_(backend),
      weights_(std::move(weights)),
      batch_(batch > 0 ? batch : backend.preferred_batch()) {}

Network::GraphMaker Network::feature_graphs() const {
  return [this](Index batch) { return feature_graph(weights_, batch, Start::kPixels); };
}

void Network::features(const ImageStream& images, const RowSink& sink) {
  stream(feature_session_, feature_graphs(), "features", images, sink);
}

void Network::odin_logits(const ImageStream& images, const Head& head, const OdinSettings& settings,
                          const RowSink& sink) {
  const auto make_graph = [&](Index batch) {
    return odin_graph(weights_, head, batch, Start::kPixels, settings, backend_.gradient_scale());
  };
  // A session for one image gives back most of the memory, and keeps the packed weights.
  if (feature_session_) fit_session(feature_session_, feature_graphs(), "features", 1);
  if (!has_odin_session(head, settings)) odin_session_.reset();
  odin_head_ = head;
  odin_settings_ = settings;
  stream(odin_session_, make_graph, "logits", images, sink);
  if (batch_ > 1) odin_session_.reset();
}

// Tensors never change, so the same addresses mean the same head.
bool Network::has_odin_session(const Head& head, const OdinSettings& settings) const {
  const auto address = [](const auto& named) { return named.second.data(); };
  return std::ranges::equal(head.tensors, odin_head_.tensors, {}, address, address) &&
         settings.temperature == odin_settings_.temperature &&
         settings.epsilon == odin_settings_.epsilon;
}

// Runs whole batches. What is left over is filled up, or else is one smaller batch.
void Network::stream(std::optional<Session>& session, const GraphMaker& make_graph,
                     const std::string& output, const ImageStream& images, const RowSink& sink) {
  const bool pads = backend_.pads_batches();
  for (Index first = 0; first < images.count;) {
    // Padding to a power of two keeps down the number of sizes that are compiled and checked.
    const std::size_t left = images.count - first;
    const Index batch = fit_session(session, make_graph, output, pads ? std::bit_ceil(left) : left);
    const auto fits = [&](Index start) { return start + (pads ? 1 : batch) <= images.count; };
    std::vector<std::uint8_t> pixels(batch * weights_.image_size() * weights_.image_size() * 3);
    load_batch(*session, images, first, batch, pixels);
    for (; fits(first); first += batch) {
      session->run();
      // A GPU is busy now, so the next images are decoded before its results are awaited.
      if (fits(first + batch)) load_batch(*session, images, first + batch, batch, pixels);
      const Tensor results = session->read(output);
      require_finite(output, results);
      for (Index i = 0; i < batch && first + i < images.count; ++i) sink(first + i, results.row(i));
    }
  }
}

// Makes sure of a session for as many of the images as fit in one batch, and returns that number.
Index Network::fit_session(std::optional<Session>& session, const GraphMaker& make_graph,
                           const std::string& output, Index images) {
  for (;;) {
    const Index batch = std::min(batch_, images);
    if (session && session->graph()[session->graph().outputs.at(output)].shape[0] == batch) {
      return batch;
    }
    try {
      session = Session(backend_, make_graph(batch));  // the old one lends its packed weights
    } catch (const std::bad_alloc&) {
      // The first remedy is to free the sessions that we hold. Only then is the batch halved.
      if (!session && !feature_session_) {
        if (batch == 1) throw;
        batch_ = batch / 2;
      }
      session.reset();
      feature_session_.reset();
    }
  }
}

}  // namespace mvtta

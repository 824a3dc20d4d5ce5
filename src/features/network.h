// A backbone at work: images go in, and one row of numbers comes out for each. Embedder puts the
// cache in front of this.
#pragma once

#include <functional>
#include <optional>

#include "features/feature_row.h"
#include "features/graphs.h"
#include "runtime/session.h"

namespace mvtta {

// Any number of images, which are loaded only as they are needed.
struct ImageStream {
  Index count = 0;
  // Fills in the RGB bytes [size, size, 3] of image i. Called from several threads at once.
  std::function<void(Index i, std::span<std::uint8_t> pixels)> load;
};

// Receives the result for image i. Called in order, on the caller's thread.
using RowSink = std::function<void(Index i, std::span<const float> row)>;

// Fails, naming the result, if it holds a NaN or an infinity. Finite weights can still overflow.
void require_finite(const std::string& name, const Tensor& result);

// Runs a backbone over images in batches, with memory that does not grow with their number.
// A result that is not finite is an Error, and never reaches the sink.
class Network {
 public:
  // A batch of 0 is the back end's choice. It shrinks if the device has too little memory.
  Network(Backend& backend, Weights weights, Index batch = 0);

  void features(const ImageStream& images, const RowSink& sink);

  // The head's logits for each image after ODIN's nudge.
  void odin_logits(const ImageStream& images, const Head& head, const OdinSettings& settings,
                   const RowSink& sink);

  const Weights& weights() const { return weights_; }
  Backend& backend() const { return backend_; }

 private:
  using GraphMaker = std::function<Graph(Index batch)>;

  GraphMaker feature_graphs() const;
  bool has_odin_session(const Head& head, const OdinSettings& settings) const;
  void stream(std::optional<Session>& session, const GraphMaker& make_graph,
              const std::string& output, const ImageStream& images, const RowSink& sink);
  Index fit_session(std::optional<Session>& session, const GraphMaker& make_graph,
                    const std::string& output, Index images);

  Backend& backend_;
  Weights weights_;
  Index batch_;
  std::optional<Session> feature_session_;  // kept between calls, for a stream of single images

  // Kept only under a batch of 1. A larger one holds too much memory.
  std::optional<Session> odin_session_;
  Head odin_head_;
  OdinSettings odin_settings_;
};

}  // namespace mvtta

// A convolution is a matrix product once every window of the image has been copied into a row of
// its own, a patch. This is often called im2col.
#include "kernels/cuda/epilogue.cuh"

namespace mvtta::cuda {
namespace {

// A thread fills one pack of a patch. Each row of a window is one run of neighbouring elements in
// the image, and `M` of them are read at once: a whole pack if the channels allow, or else one.
template <class T, int M, int N = kPackWidth<T>>
__global__ void take_patches_kernel(const T* x, T* patches, Sliding w) {
  const int at = this_thread() * N;
  const int length = padded(patch_length(w));
  if (at >= w.out_pixels() * length) return;
  const Pixel out(at / length, w.out_height, w.out_width);
  const int run = w.size * w.channels, line = w.width * w.channels;
  const int top = out.row * w.stride - w.padding;
  const int left = (out.column * w.stride - w.padding) * w.channels;

  int tap_row = at % length / run, offset = at % length % run;
  Pack<Pack<T, M>, N / M> values{};
  for (int i = 0; i < N / M; ++i) {
    const int row = top + tap_row, place = left + offset;
    if (tap_row < w.size && row >= 0 && row < w.height && place >= 0 && place < line) {
      values[i] =
          *reinterpret_cast<const Pack<T, M>*>(x + (out.image * w.height + row) * line + place);
    }
    offset += M;
    if (offset == run) offset = 0, ++tap_row;
  }
  *reinterpret_cast<decltype(values)*>(patches + at) = values;
}

// A thread gathers N channels of one pixel.
template <class T, int N>
__global__ void add_up_patches_kernel(const T* patches, T* dx, Sliding w, Epilogue epilogue) {
  const int at = this_thread() * N;
  if (at >= w.in_pixels() * w.channels) return;
  const int channel = at % w.channels;
  Floats<N> sum{};
  for_each_reader(w, Pixel(at / w.channels, w.height, w.width), [&](int pixel, int tap) {
    const auto values =
        load<N>(patches + pixel * padded(patch_length(w)) + tap * w.channels + channel);
    for (int i = 0; i < N; ++i) sum[i] += values[i];
  });
  store(dx + at, finish<T>(sum, epilogue, at, channel));
}

}  // namespace

void take_patches(Context context, const void* x, void* patches, Sliding window) {
  const int count = window.out_pixels() * padded(patch_length(window));
  with_packs(context.type, window.channels, [&]<class T, int M>() {
    launch_threads(take_patches_kernel<T, M>, count / kPackWidth<T>, context.stream, x, patches,
                   window);
  });
}

void add_up_patches(Context context, const void* patches, void* dx, Sliding window,
                    Epilogue epilogue) {
  const int count = window.in_pixels() * window.channels;
  with_packs(context.type, window.channels, [&]<class T, int N>() {
    launch_threads(add_up_patches_kernel<T, N>, count / N, context.stream, patches, dx, window,
                   epilogue);
  });
}

}  // namespace mvtta::cuda

// JPEG files, read by libjpeg-turbo at its default settings, which gives the same bytes as Pillow.
#include <dlfcn.h>

#include <csetjmp>
#include <cstdio>

#include "core/huge_pages.h"
#include "formats/files.h"
#include "formats/sha256.h"
#include "images/image_formats.h"

// These need <cstdio> before them, and this order.
#include <jpeglib.h>
// The codes of errors and warnings.
#include <jerror.h>

namespace mvtta {
namespace {

using namespace std::string_view_literals;

constexpr int kExifMarker = JPEG_APP0 + 1;

// Each scan is a pass over the whole picture, and may take only a few bytes. Ten is usual.
constexpr int kMaxScans = 500;

// After these warnings the picture is whole. After the others, part of it would be made up.
bool is_harmless(int warning) {
  return warning == JWRN_EXTRANEOUS_DATA || warning == JWRN_JFIF_MAJOR ||
         warning == JWRN_ADOBE_XFORM || warning == JWRN_NOT_SEQUENTIAL ||
         warning == JWRN_BOGUS_PROGRESSION;
}

// libjpeg's state for one file. Left to itself, the library would print and end the process.
class JpegReader {
 public:
  JpegReader() {
    jpeg.err = jpeg_std_error(&errors_);
    jpeg.client_data = this;
    errors_.error_exit = give_up;
    errors_.emit_message = [](j_common_ptr state, int level) {
      if (level < 0 && !is_harmless(state->err->msg_code)) give_up(state);  // below 0: a warning
    };
    progress_.progress_monitor = [](j_common_ptr state) {
      if (reinterpret_cast<j_decompress_ptr>(state)->input_scan_number > kMaxScans) give_up(state);
    };
    call([&] { jpeg_create_decompress(&jpeg); });
    jpeg.progress = &progress_;
  }
  ~JpegReader() { jpeg_destroy_decompress(&jpeg); }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;

  // Turns a failure of the library into an Error. An exception cannot pass through C, so the way
  // back is a jump, and the action must hold nothing that needs a destructor.
  template <class Action>
  void call(const Action& action) {
    if (setjmp(jump_target_) != 0) explain();
    action();
  }

  jpeg_decompress_struct jpeg = {};

 private:
  [[noreturn]] static void give_up(j_common_ptr state) {
    std::longjmp(static_cast<JpegReader*>(state->client_data)->jump_target_, 1);
  }

  [[noreturn]] void explain() {
    const int code = errors_.msg_code;
    if (jpeg.input_scan_number > kMaxScans) fail("more scans than the limit of ", kMaxScans);
    if (code == JWRN_JPEG_EOF) fail("the file is cut off");
    if (code == JWRN_HIT_MARKER) fail("the JPEG data is cut off or damaged");
    if (code == JERR_OUT_OF_MEMORY) fail("there is too little memory to decode it");
    if (code == JERR_SOF_UNSUPPORTED || code == JERR_BAD_PRECISION) {
      fail("a lossless or 12-bit JPEG; convert it with `magick FILE new.png`");
    }
    char message[JMSG_LENGTH_MAX];
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg), message);
    fail("the JPEG data is damaged (", message, ")");
  }

  jpeg_error_mgr errors_ = {};
  jpeg_progress_mgr progress_ = {};
  std::jmp_buf jump_target_;
};

// Long EXIF data runs over several blocks, so they are joined. Of two whole ones the first counts.
std::string exif_data(const jpeg_decompress_struct& jpeg) {
  std::string exif;
  for (jpeg_saved_marker_ptr block = jpeg.marker_list; block != nullptr; block = block->next) {
    const std::string_view body = bytes_of<JOCTET>({block->data, block->data_length});
    if (body.starts_with("Exif\0\0"sv)) exif += body.substr(6);
  }
  return exif;
}

// Reads up to the first scan.
ImageHeader start_reading(JpegReader& reader, std::string_view bytes) {
  jpeg_decompress_struct& jpeg = reader.jpeg;
  reader.call([&] {
    jpeg_mem_src(&jpeg, reinterpret_cast<const JOCTET*>(bytes.data()), bytes.size());
    jpeg_save_markers(&jpeg, kExifMarker, 0xFFFF);
    jpeg_read_header(&jpeg, TRUE);
  });
  check_image_size(jpeg.image_width, jpeg.image_height);
  if (jpeg.jpeg_color_space == JCS_UNKNOWN) fail("a JPEG that is not grey, RGB or CMYK");
  // Compressed data never holds the end marker, so a file that is cut off shows without decoding.
  const std::string_view scans = bytes.substr(bytes.size() - jpeg.src->bytes_in_buffer);
  if (scans.rfind("\xFF\xD9") == std::string_view::npos) fail("the file is cut off");
  return {.width = jpeg.image_width,
          .height = jpeg.image_height,
          .channels = jpeg.num_components == 1 ? 1 : 3,
          .orientation = exif_orientation(exif_data(jpeg))};
}

// In place. The inks are stored inverted, as the light that each lets through: red = C K / 255.
void cmyk_to_rgb(std::uint8_t* values, Index pixels) {
  for (Index i = 0; i < pixels; ++i) {
    const int black = values[4 * i + 3];
    for (int c = 0; c < 3; ++c) values[3 * i + c] = (values[4 * i + c] * black + 127) / 255;
  }
}

}  // namespace

ImageHeader read_jpeg_header(std::string_view bytes) {
  JpegReader reader;
  return start_reading(reader, bytes);
}

std::string_view jpeg_scans(std::string_view bytes) {
  JpegReader reader;
  start_reading(reader, bytes);
  const std::string_view rest = bytes.substr(bytes.size() - reader.jpeg.src->bytes_in_buffer);
  return rest.substr(0, rest.find("\xFF\xD9"));
}

DecodedImage decode_jpeg(std::string_view bytes) {
  JpegReader reader;
  const ImageHeader header = start_reading(reader, bytes);
  jpeg_decompress_struct& jpeg = reader.jpeg;
  // IJG's libjpeg, which gives other pixels, does not know this name for RGB.
  if (jpeg.num_components == 3) jpeg.out_color_space = JCS_EXT_RGB;

  const Index stride = header.width * jpeg.num_components;
  const std::shared_ptr<std::uint8_t[]> pixels(new std::uint8_t[header.height * stride]);
  prefer_huge_pages(pixels.get(), header.height * stride);
  reader.call([&] {
    jpeg_start_decompress(&jpeg);
    while (jpeg.output_scanline < jpeg.output_height) {
      JSAMPROW row = pixels.get() + jpeg.output_scanline * stride;
      jpeg_read_scanlines(&jpeg, &row, 1);
    }
  });
  if (jpeg.num_components == 4) cmyk_to_rgb(pixels.get(), header.width * header.height);
  return {header, pixels};
}

// The library has no call that gives its version. A shared one can be updated behind the program's
// back, so it goes by the hash of the file that holds its messages.
const std::string& jpeg_decoder_version() {
  static const std::string version = [] {
    jpeg_error_mgr errors;
    Dl_info library = {}, caller = {};
    dladdr(jpeg_std_error(&errors)->jpeg_message_table[JMSG_COPYRIGHT], &library);
    dladdr(&kMaxScans, &caller);
    std::string expected = concat(LIBJPEG_TURBO_VERSION_NUMBER);
    if (library.dli_fbase == caller.dli_fbase) return expected;  // it is built in
    // The shared library that the build saw is of that release too, and so may share its cache.
    const std::string hash = sha256(read_file(library.dli_fname));
    return hash == MVTTA_JPEG_SHA256 ? expected : hash;
  }();
  return version;
}

}  // namespace mvtta

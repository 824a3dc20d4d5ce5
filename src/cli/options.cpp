// The table of the options that several commands share.
#include <map>
#include <sstream>

#include "cli/command.h"
#include "models/backbones.h"
#include "recipes/recipe.h"

namespace mvtta::cli {
namespace {

constexpr bool kShare = true;

Options shared_options() {
  Names backbones;
  for (const Backbone& backbone : kBackbones) backbones.push_back(to_string(backbone));
  Settings& settings = given.settings;
  return {
      {"DATA", &given.data, "A manifest, or a folder with one or with images (see docs/data.md)"},
      {"--pattern", &given.reading.pattern, "File names, such as '{label}_{sample}_{view}.jpg'"},
      {"--default-view", &given.reading.default_view, "The view taken first; by default the first"},
      {"--column", &given.reading.columns,
       "What a column is, as in group=patient; group= for none"},
      {"--features", &given.reading.features,
       "A .npy file with a row for each image, from any model; no image is then read"},
      {"--ignore-exif", &given.ignore_exif, "Read photographs unrotated, as torchvision does"},
      {"--white-level", &given.white_level, "The 16-bit value that becomes white", {}, 1, 65535},

      {"--backbone", &given.backbone,
       "By default that of the weights, or the recipe's: resnet50, or dinov2_s for adaptive",
       backbones},
      {"--weights", &given.weights, "A safetensors or .pth file, a folder, or a Hugging Face name"},
      {"--device",
       &given.device,
       "Where the networks run",
       {"auto", "cpu", "cuda", "cuda-handwritten", "reference"}},
      {"--precision", &given.precision, "float32, or 16-bit products", {"strict", "fast"}},
      {"--threads", &given.threads, "By default the cores that may be used", {}, 1, 1024},
      {"--batch", &given.batch, "Images run at once; by default the device's choice", {}, 1, 4096},

      {"--cache", &given.cache, "Where features are kept; by default in ~/.cache/mvtta/features"},
      {"--no-cache", &given.no_cache, "Keep features in memory alone"},
      {"--cache-limit", &given.cache_limit, "The cache's size in GB; by default 20", {}, 1e-6, 1e9},

      {"--recipe", &settings.recipe, "The paper's method, or ours", recipe_names()},
      {"--head",
       &settings.head,
       "Train one, or take the checkpoint's own last layer as it is",
       {"trained", "checkpoint"}},
      {"--classes", &given.classes,
       "For --head checkpoint: a file with the class of each logit, one a line"},
      {"--epochs", &settings.epochs, "For the paper's head; by default until it fits", {}, 1, 1e5},
      {"--seed", &settings.seed, "Decides the split and every other random choice"},
      {"--seeds", &given.seeds, "Repeat with so many seeds, for a mean and spread", {}, 1, 1000},
      {"--folds", &given.folds, "Test every sample once, in this many folds", {}, 3, 1000},
      {"--metrics", &settings.metrics,
       "Such as entropy,odin. By default all, but odin only for one split of the paper's recipe"},
      {"--metric", &settings.metric, "That of the headline and of `predict`; by default entropy"},
      {"--tau",
       &settings.tau,
       "That metric's threshold, by hand; for adaptive, the price of a view",
       {},
       std::numeric_limits<double>::lowest()},
      {"--without",
       &settings.without,
       "Adaptive: parts to leave out, to see what they add",
       {"depths", "sections", "view-heads", "matrix-scaling", "damping", "view-choice"}},
      {"--budget", &settings.budget, "Adaptive: the mean views, or cost, of a sample", {}, 0.001},
      {"--target-accuracy",
       &settings.target_accuracy,
       "Adaptive: such as 0.95",
       {},
       0.001,
       1,
       kShare},
      {"--view-cost", &settings.view_costs, "Adaptive: such as sagittal=3; other views cost 1"},
      {"--max-error",
       &settings.max_error,
       "Defer samples, so that at most this share of the answers is wrong; such as 0.05, or 1 for "
       "no promise",
       {},
       1e-6,
       1,
       kShare},
      {"--confidence",
       &settings.confidence,
       "With which --max-error is promised; by default 0.9",
       {},
       0.5,
       0.999999,
       kShare},
      {"--unknown-rate",
       &settings.unknown_rate,
       "The share of known samples that may be called unknown; by default 0.02",
       {},
       0,
       0.5,
       kShare},
      {"--finetune", &settings.finetune, "Train the backbone too", {"none", "last-stage", "all"}},
      {"--finetune-epochs",
       &settings.finetune_epochs,
       "After the head's; by default 3",
       {},
       1,
       1000},
      {"--finetune-rate", &settings.finetune_rate, "By default 1e-4; 1e-5 for all", {}, 1e-9, 1},

      {"--out", &given.out, "A folder for results.json, predictions.csv and report.html"},
      {"--force", &given.force, "Also replace files in --out that mvtta did not write"},
      {"--no-images", &given.no_images, "Leave the thumbnails of your images out of the report"},
      {"--no-logits", &given.no_logits, "Leave out logits.csv, which can be large"},
      {"--json", &json, "Print JSON"},
  };
}

}  // namespace

Options with_shared(Options own, const std::string& names) {
  static const Options table = shared_options();
  static const std::map<std::string, std::string> sets = {
      {"<data>", "DATA --pattern --default-view --column --ignore-exif --white-level"},
      {"<device>", "--device --precision --threads --batch"},
      {"<network>", "--backbone --weights <device>"},
      {"<images>", "<data> <network> --cache --no-cache --cache-limit"},
      {"<features>", "<images> --features"},
      {"<metrics>", "--metrics --metric --tau"},
      {"<goals>", "--budget --target-accuracy --view-cost --max-error --confidence"},
      {"<training>",
       "--recipe --head --classes --epochs --seed --without <goals> --finetune --finetune-epochs "
       "--finetune-rate"},
      {"<report>", "--force --no-images --json"},
  };
  std::istringstream words(names);
  for (std::string name; words >> name;) {
    if (sets.contains(name)) {
      own = with_shared(std::move(own), sets.at(name));
    } else {
      own.push_back(table.at(std::ranges::find(table, name, &Option::name) - table.begin()));
    }
  }
  return own;
}

}  // namespace mvtta::cli

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "formats/npy.h"
#include "program.h"
#include "support/toy_job.h"
#include "weights_tools/weights_file.h"

namespace mvtta::test {
namespace {

struct Shell : ToyJob {
  Shell() { save_weights(folder.path() / "tiny.safetensors", weights); }

  Finished mvtta(const std::string& arguments) const {
    return run_program(folder.path(), arguments);
  }

  Finished embed(const std::string& arguments = "") const {
    return mvtta("embed . --device cpu --weights tiny.safetensors " + arguments);
  }
};

bool has(const std::string& text, const std::string& part) { return text.find(part) != text.npos; }

TEST_CASE_FIXTURE(Shell, "`data` shows what it understood, and never overwrites a manifest") {
  fs::copy_file(path(0, 0), path(1, 0), fs::copy_options::overwrite_existing);
  const Finished shown = mvtta("data . --out copy.csv");
  CHECK(has(shown.out, "121 images of 45 samples in 45 groups"));
  CHECK(has(shown.out, "0_front.png (manifest row 2) = ./1_front.png (manifest row 5)"));
  CHECK(has(mvtta("data copy.csv --json").out, "\"images\": 121"));
  CHECK(mvtta("data . --out copy.csv").status == 0);
  const fs::path edited = folder.write("edited.csv", "corrections that exist nowhere else");
  CHECK(mvtta("data copy.csv --out edited.csv").status == 1);
  CHECK(read_file(edited) == "corrections that exist nowhere else");
}

TEST_CASE("`data --unlabelled` decodes every image that `predict --data` may read") {
  const TemporaryFolder folder;
  for (const char* name : {"1_front", "1_side", "2_side"})
    folder.write(concat("set/", name, ".pgm"), "P2 1 1 255 0");
  const auto check = [&](const std::string& pattern) {
    return run_program(folder.path(), concat("data set --unlabelled --pattern '", pattern, "'"));
  };
  CHECK(has(check("{sample}_{view}").out, "3 images of 2 samples"));
  CHECK(has(check("{sample}").out, "3 images of 3 samples"));
  folder.write("set/2_side.pgm", "P2 2 2 255 0");
  CHECK(has(check("{sample}_{view}").error, "2_side.pgm"));
}

TEST_CASE("`data` shows what it left out, and the columns that it did not use") {
  const TemporaryFolder folder;
  for (const char* name : {"a/1/front", "a/2/front", "b/1/side"}) {
    folder.write(concat("set/", name, ".pgm"), concat("P2 1 1 255 0 #", name));
  }
  CHECK(has(run_program(folder.path(), "data set").out,
            "Left out: classes whose samples were all left out (1): b\n"));
  const auto json = nlohmann::json::parse(run_program(folder.path(), "data set --json").out);
  CHECK(json["left_out"][0]["reason"] == "samples that lack the default view `front`");
  CHECK(json["left_out"][0]["names"] == nlohmann::json::array({"b/1"}));
  folder.write("m.csv", "sample,label,view,path,age\n1,a,front,set/a/1/front.pgm,7\n");
  CHECK(
      has(run_program(folder.path(), "data m.csv").out, "Note: columns that are not used: `age`"));
  CHECK(has(run_program(folder.path(), "data m.csv --json").out, "not used: `age`"));
}

TEST_CASE_FIXTURE(Shell, "`embed` writes features in the manifest's order, and `cache` clears") {
  CHECK(embed().out == "121 images, 121 computed\n");
  CHECK(embed("--out f.npy").out == "121 images, 0 computed\n");
  const Tensor written = read_npy(folder.path() / "f.npy");
  const FloatRows expected = embedder.features(dataset.images);
  for (Index i = 0; i < 121; ++i) CHECK(std::ranges::equal(written.row(i), expected[i]));

  const fs::path foreign = folder.write("cache/mvtta/features/notes.txt", "mine");
  CHECK(has(mvtta("cache").out, "features-resnet50"));
  CHECK(embed().out == "121 images, 0 computed\n");
  CHECK(mvtta("cache --clear").status == 0);
  CHECK(fs::exists(foreign));
  CHECK(embed().out == "121 images, 121 computed\n");
}

TEST_CASE_FIXTURE(Shell, "`embed` takes its share under srun, but not in a batch script") {
  setenv("SLURM_PROCID", "0", 1);
  setenv("SLURM_NTASKS", "4", 1);
  CHECK(embed("--cache whole").out == "121 images, 121 computed\n");
  setenv("SLURM_STEP_NUM_TASKS", "4", 1);
  CHECK(embed().out == "Rank 0 of 4: 30 images, 30 computed\n");
  CHECK(embed("--out f.npy").status == 2);
  for (const char* name : {"SLURM_PROCID", "SLURM_NTASKS", "SLURM_STEP_NUM_TASKS"}) unsetenv(name);
  CHECK(embed().out == "121 images, 91 computed\n");
}

TEST_CASE_FIXTURE(Shell, "a bad image gets one line, and nothing is written") {
  write_file(path(0, 1), read_file(path(0, 1)).substr(0, 60));
  const Finished finished = embed("--out f.npy");
  CHECK(finished.status == 1);
  CHECK(finished.error == "mvtta: ./0_side.png (manifest row 3): the file is cut off\n");
  CHECK(!fs::exists(folder.path() / "f.npy"));
}

}  // namespace
}  // namespace mvtta::test

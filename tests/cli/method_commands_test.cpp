#include <doctest/doctest.h>

#include "program.h"
#include "support/toy_job.h"
#include "weights_tools/weights_file.h"

using namespace mvtta;
using namespace mvtta::test;

namespace {

struct Shell : ToyJob {
  Shell() { save_weights(folder.path() / "tiny.safetensors", weights); }

  Finished call(const std::string& arguments) const {
    return run_program(folder.path(), arguments);
  }

  std::string output(const std::string& arguments) const {
    const Finished finished = call(arguments);
    REQUIRE_MESSAGE(finished.status == 0, finished.error);
    return finished.out;
  }

  bool refuses(const std::string& arguments, int status, const std::string& text) const {
    const Finished finished = call(arguments);
    CHECK_MESSAGE(finished.error.find(text) != std::string::npos, finished.error);
    return finished.status == status && finished.out.empty();
  }
};

const std::string kData = " . --weights tiny.safetensors --epochs 2";

}  // namespace

TEST_CASE("train, select and evaluate print what run prints") {
  const Shell shell;
  for (const std::string options :
       {" --seed 4 --metric nll", " --recipe adaptive --budget 2 --view-cost top=2"}) {
    const std::string whole = shell.output(concat("run", kData, options, " --out results --json"));
    CHECK(read_file(shell.folder.path() / "results/results.json") == whole);
    CHECK((whole.find("--budget 2") != std::string::npos) ==
          (options.find("--budget") != std::string::npos));
    CHECK(shell.output("evaluate results/model . --json") == whole);
    shell.output(concat("train", kData, options, " --out model"));
    CHECK(shell.refuses("predict model 0_front.png", 1, "mvtta select"));
    shell.output("select model .");
    CHECK(shell.output("evaluate model . --json") == whole);
    CHECK(shell.output("predict model 0_front.png side=0_side.png top= --json")
              .find("\"next_view\":null") != std::string::npos);
  }
}

TEST_CASE("a failed run leaves the earlier result, and files that are not ours, as they were") {
  const Shell shell;
  const std::string whole = shell.output("run" + kData + " --folds 3 --out results --json");
  CHECK(whole.find("\"odin\"") == std::string::npos);
  const fs::path notes = shell.folder.write("results/model/notes.txt", "mine");
  CHECK(shell.refuses("run" + kData + " --folds 46 --out results", 1, "45 group(s)"));
  CHECK(read_file(shell.folder.path() / "results/results.json") == whole);
  shell.output("predict results 0_front.png");
  shell.output("run" + kData + " --seed 1 --metrics nll --out results");
  CHECK(read_file(notes) == "mine");
  CHECK(std::distance(fs::directory_iterator(notes.parent_path()), {}) == 3);
}

TEST_CASE("wrong usage exits with 2 and names the choices") {
  const Shell shell;
  shell.output("run" + kData + " --metrics entropy --out results");
  CHECK(shell.refuses("run" + kData + " --metrics entopy", 2, "choose from entropy"));
  CHECK(shell.refuses("run" + kData + " --folds 2", 2, "at least 3"));
  CHECK(shell.refuses("evaluate results . --metric nll", 2, "choose from entropy"));
  CHECK(shell.refuses("predict results", 2, "IMAGE"));
  CHECK(shell.refuses("predict results 0_front.png back=0_top.png", 2, "front, side, top"));
}

TEST_CASE("a folder in the wrong place gets the remedy, and a wide interval its reason") {
  const Shell shell;
  shell.output("run" + kData + " --metrics entropy --out results");
  CHECK(shell.refuses("predict results .", 1, "put --data before it"));
  CHECK(shell.refuses("compare results/model results/model", 1, "folders of results"));
  CHECK(shell.output("compare results results").find("More groups") != std::string::npos);
}

TEST_CASE("after --folds, the saved model has been fitted on every sample") {
  const Shell shell;
  for (const std::string recipe : {"paper", "adaptive"}) {
    shell.output(concat("run", kData, " --folds 3 --out results --recipe ", recipe));
    CHECK(shell.refuses("evaluate results/model .", 1, "no sample is left to test"));
  }
}

TEST_CASE("an option without effect is named, and so are the images in a report") {
  const Shell shell;
  const auto says = [&](const std::string& options, const std::string& text) {
    const Finished finished = shell.call(concat("run", kData, " --metrics entropy", options));
    REQUIRE_MESSAGE(finished.status == 0, finished.error);
    return finished.error.find(text) != std::string::npos;
  };
  CHECK(!says("", "no effect"));
  CHECK(says("", "try --recipe adaptive"));
  CHECK(!says(" --recipe paper", "try --recipe adaptive"));
  CHECK(says(" --recipe adaptive", "--epochs has no effect"));
  CHECK(says(" --finetune-epochs 3", "--finetune-epochs has no effect"));
  CHECK(says(" --white-level 4095", "--white-level has no effect"));
  for (const bool images : {true, false}) {
    const std::string options = " --recipe adaptive --folds 3 --budget 3 --out results";
    CHECK(says(options + (images ? "" : " --no-images"), "copies of") == images);
    CHECK((read_file(shell.folder.path() / "results/report.html").find("<img") !=
           std::string::npos) == images);
  }
}

TEST_CASE("no --out replaces what its command reads") {
  const Shell shell;
  for (const std::string input : {"manifest.csv", "0_front.png", "tiny.safetensors"}) {
    const std::string before = read_file(shell.folder.path() / input);
    CHECK(shell.call("embed . --weights tiny.safetensors --out " + input).status != 0);
    CHECK(read_file(shell.folder.path() / input) == before);
  }
  fs::rename(shell.folder.path() / "manifest.csv", shell.folder.path() / "predictions.csv");
  const std::string before = read_file(shell.folder.path() / "predictions.csv");
  CHECK(shell.call("run predictions.csv --weights tiny.safetensors --out . --force").status != 0);
  CHECK(read_file(shell.folder.path() / "predictions.csv") == before);
  CHECK(shell.output("embed predictions.csv --weights tiny.safetensors --json")
            .starts_with(R"({"images": 121,)"));
}

TEST_CASE("--max-error 1 ends a saved promise") {
  const Shell shell;
  const std::string run = "run" + kData + " --metrics entropy --json";
  const std::string plain = shell.output(run);
  CHECK(shell.output(run + " --max-error 1") == plain);
  shell.output(run + " --max-error 0.01 --confidence 0.8 --out results");
  const std::string predict = "predict results 0_front.png --tau 9 --json";
  CHECK(shell.refuses(predict, 2, "select --max-error 1"));
  shell.output("select results/model . --max-error 1");
  CHECK(shell.output("evaluate results/model . --json") == plain);
  CHECK(shell.output(predict).find("defer") == std::string::npos);
}

TEST_CASE("a percentage is refused with the share to write") {
  const Shell shell;
  CHECK(shell.refuses("run . --max-error 5%", 2, "such as 0.05 for 5%"));
  CHECK(shell.refuses("run . --max-error 1%", 2, "such as 0.01 for 1%"));
  CHECK(shell.refuses("run . --confidence 95", 2, "such as 0.95 for 95%"));
  CHECK(shell.refuses("run . --unknown-rate 60%", 2, "a share from 0 to 0.5"));
}

TEST_CASE("a report of seeds that certify nothing describes only what it shows") {
  const Shell shell;
  shell.output("run" + kData + " --metrics entropy --max-error 0.01 --seeds 2 --out results");
  const std::string page = read_file(shell.folder.path() / "results/report.html");
  CHECK(page.find("as chosen&quot;") == std::string::npos);
  for (const char* text : {"no point of the curve", "<td>no</td>", "<th class=number>wrong among",
                           "seed 0 alone", "held-out answers were wrong"})
    CHECK_MESSAGE(page.find(text) != std::string::npos, text);
}

// Makes a Catalog from rows of names, whether they come from a table or from the names of files.
// All checks that the rows agree with one another are here, so every source of data gets them.
#pragma once

#include <functional>

#include "dataset/catalog.h"
#include "dataset/numbering.h"
#include "formats/problems.h"

namespace mvtta {

// What the data says of one image, as it is spelled there.
struct RowNames {
  std::string sample, label, view;
  std::string group, split;  // may be empty, but then in every row
};

class CatalogBuilder {
 public:
  // `place(i)` says where the i-th row is, for messages: "manifest.csv, row 12".
  // Unless it `needs_labels`, samples without one are of a class whose name is empty.
  explicit CatalogBuilder(std::function<std::string(Index)> place, bool needs_labels = true)
      : place_(std::move(place)), needs_labels_(needs_labels) {}

  // Rows are numbered in the order in which they are added, even those that have a problem.
  void add(const RowNames& names);

  // Spellings of one name are merged, with a note.
  // Classes are in natural order, and views as they first appeared. Fails with every problem.
  Catalog finish();

  Problems problems;  // The caller may add its own, to be reported with the rest.

 private:
  bool has_valid_names(const RowNames& names);
  void check_against_first_row(Index number, const Sample& sample, const std::string& name);
  void check_groups();
  void check_short_labels();

  std::function<std::string(Index)> place_;
  bool needs_labels_;
  Index row_ = -1;
  Numbering sample_names_, classes_, views_, groups_;
  std::vector<Sample> samples_;
  std::vector<Index> first_rows_;  // of each sample
};

}  // namespace mvtta

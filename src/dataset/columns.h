// Which column of a table, or field of a pattern, plays which role: sample, label, view, path,
// group or split.
#pragma once

#include <map>

#include "dataset/catalog.h"

namespace mvtta {

// What the user said with --column. Any other role is played by the column of its own name.
class ColumnChoices {
 public:
  // Each is as typed: "group=patient", or "group=" for none. A bad one is a UsageError.
  // Samples that are only `to_answer` need no label, and have no group or split.
  explicit ColumnChoices(const Names& typed, bool to_answer = false);

  bool to_answer() const { return to_answer_; }

  // The name_key of the role's column, or "" if there is to be none.
  std::string title(const std::string& role) const;

  bool chosen(const std::string& role) const { return titles_.contains(role); }
  bool says_none(const std::string& role) const { return title(role).empty() && chosen(role); }

  // A UsageError if a column was chosen that is not among these name_keys.
  void require_among(const Names& titles, const std::string& source) const;

 private:
  std::map<std::string, std::string> titles_;  // by role
  bool to_answer_;
};

// The columns that play no role. To pass over one that is really the group or the split would put
// one patient on both sides, and so raise the accuracy.
class SpareColumns {
 public:
  // `place` is the column's position in a row, from 0.
  void add(Index place, const std::string& title) { columns_.push_back({place, title}); }

  // Looks at one row's cells.
  template <class Text>
  void watch(const std::vector<Text>& row) {
    ++rows_;
    for (Column& column : columns_) column.count(row[column.place]);
  }

  // Fails if the catalog lacks groups or a split, the user has not said that there is none, and a
  // spare column looks like it.
  void refuse_look_alikes(const Catalog& catalog, const ColumnChoices& choices,
                          const std::string& source) const;

  // For messages. A column with neither a title nor a value does not count.
  Names titles() const;

 private:
  struct Column {
    Index place = 0;
    std::string title;
    Index filled = 0, split_words = 0;  // the cells that are not empty, and that name a split
    bool trains_or_tests = false;       // "valid" alone may be the opposite of "invalid"

    void count(std::string_view cell);
    std::string name() const;
  };

  std::vector<Column> columns_;
  Index rows_ = 0;
};

}  // namespace mvtta

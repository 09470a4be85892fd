// The entries of a LockOrder, and the place that they give each resource.
#pragma once

#include <map>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include <unknot/advisory_locks.hpp>

#include "order/resource.hpp"
#include "values/names.hpp"

namespace unknot::detail {

class DeclaredOrder {
 public:
  /// Adds the next entry, unless the line is blank or a comment. `origin` is for errors.
  void add_line(std::string_view line, const std::string& origin, std::source_location where);
  [[nodiscard]] bool empty() const { return entries_.empty(); }

  /// As they were written, by rank.
  [[nodiscard]] std::vector<std::string> entries() const;

  [[nodiscard]] Resource table(const TableName& table) const;
  [[nodiscard]] Resource advisory(const AdvisoryKey& key) const;
  [[nodiscard]] Resource counter(std::string_view name) const;

 private:
  /// Names, and prefixes with their '*'.
  using Ranks = std::map<std::string, std::size_t, std::less<>>;
  struct Entry {
    std::string text;
    std::string origin;
  };

  static std::size_t rank_by_name(const Ranks& ranks, std::string_view name);
  [[nodiscard]] std::size_t table_rank(const TableName& table) const;
  void require_new(std::size_t rank, const Entry& entry, std::source_location where) const;

  std::vector<Entry> entries_;
  std::map<std::string, Ranks> tables_;  // by name, then by schema
  Ranks advisory_names_;
  std::map<std::int64_t, std::size_t> advisory_keys_;
  Ranks counters_;
};

}  // namespace unknot::detail

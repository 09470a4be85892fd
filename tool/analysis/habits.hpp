// What all the runs of a piece of code show about the order in which it takes its keys, and about
// which of them it is free to choose.
#pragma once

#include "analysis/claims.hpp"

namespace unknot::tool {

/// A claim that a transaction holds, and a later one for which it may wait.
struct Edge {
  const Claimant* claimant = nullptr;
  const Claim* holds = nullptr;
  const Claim* waits = nullptr;
};

/// Those that differ in their places or in the direction of their keys. Of a long loop, only a few.
std::vector<Edge> edges_of(const Claimant& claimant);

class Habits {
 public:
  /// Also sets Claim::is_set_apart.
  explicit Habits(Claims& claims);

  /// Whether some run took two keys at these places in this direction, by these columns.
  [[nodiscard]] bool has_gone(const Edge& edge, const std::vector<std::size_t>& columns,
                              int direction, Collation collation) const;
  /// Whether every run of the claim's loop sets the same end apart in the same way, as code does
  /// that sorts two accounts and then takes the one for fees.
  [[nodiscard]] bool sets_apart_by_design(const Claimant& claimant, const Claim& claim) const;
  /// Whether all runs take this row, while the other rows that they take from its table differ.
  [[nodiscard]] bool is_fixture(const Claimant& claimant, const Claim& claim) const;
  /// Whether some run took another key at this place.
  [[nodiscard]] bool varies(const Claimant& claimant, const Claim& claim) const;
  /// Whether some statement finds rows by this column without their key.
  [[nodiscard]] bool looks_up_by(const Column& column) const {
    return lookup_domains_.contains(column.domain);
  }
  /// Whether one schema has all the tables that the other has, as copies of a schema do.
  [[nodiscard]] bool are_alike(const std::string& schema, const std::string& other) const;

 private:
  using Loop = std::vector<Claim*>;
  using CodePlace = std::pair<std::size_t, std::size_t>;  // a template, and a place or a family

  void judge_loops(const CodePlace& place, const std::vector<Loop>& runs);
  void note_directions(const Edge& edge);
  void note_keys(const Claimant& claimant);
  void note_lookups(const ProfiledStep& step);

  std::set<
      std::tuple<std::size_t, std::size_t, std::size_t, std::vector<std::size_t>, int, Collation>>
      directions_;
  std::set<CodePlace> apart_by_design_;
  std::set<std::string> lookup_domains_;
  std::map<CodePlace, std::map<std::string, std::set<const Unit*>>> takers_;  // by family, identity
  std::map<CodePlace, std::set<std::string>> keys_at_place_;
  std::map<std::size_t, std::set<const Unit*>> runs_;  // by template
  std::map<std::string, std::set<std::string>> tables_by_schema_;
};

}  // namespace unknot::tool

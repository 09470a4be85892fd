// Checks one transaction's locks against the order, as each is granted.
//
// A deadlock needs a cycle of waits, and there is none if every wait is for something later in one
// order than all that the waiter holds. So only a request that could have waited is checked: not
// one that refuses to wait, and not one for what is already held.
#pragma once

#include <functional>
#include <map>
#include <source_location>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include <unknot/lock_order.hpp>
#include <unknot/observer.hpp>

#include "order/modes.hpp"
#include "order/order_state.hpp"

namespace unknot::detail {

/// Throws UsageError if warnings are asked for and nobody would hear them.
void require_listener(Validation validation, const Observer* observer, std::source_location where);

class Validator {
 public:
  struct Grant {
    Modes modes;
    std::string_view mode_name;
    bool may_wait;
    std::source_location where;
  };

  /// The values of the columns that a table's rows are ordered by.
  using RowId = std::vector<std::string>;
  /// Stands for NULL in a RowId: no text can be equal to it.
  static constexpr std::string_view null_part{"\0", 1};
  struct GrantedRow {
    RowId id;
    bool below_highest = false;  ///< by the server's comparison with highest_row()
  };

  Validator(OrderState& order, Validation validation, Observer* observer,
            std::string_view operation)
      : order_(order), validation_(validation), observer_(observer), operation_(operation) {}

  /// A table, advisory or counter lock.
  void note(const Resource& resource, const Grant& grant);
  /// `rows` are in the order in which they were locked.
  void note_rows(const Resource& table, const Grant& grant, std::span<const GrantedRow> rows);
  /// Null if no row of this table is held.
  [[nodiscard]] const RowId* highest_row(const Resource& table) const;

  /// For savepoints: roll_back(mark) forgets the locks noted since mark().
  std::size_t mark();
  void roll_back(std::size_t mark);

 private:
  struct Hold {
    Modes modes{};
    std::string_view mode_name{};
    std::source_location where{};
  };
  struct Held {
    Hold whole{};
    std::map<RowId, Hold> rows{};
    const std::pair<const RowId, Hold>* highest = nullptr;
  };
  using Entry = std::pair<const Resource, Held>;

  void check_order(const Resource& resource, const Grant& grant);
  void check_upgrade(const std::function<std::string()>& label, const Hold& hold,
                     const Grant& grant);
  void check_rows(const Resource& table, const Held& held, const Grant& grant,
                  std::span<const GrantedRow> rows);
  Held& enter(const Resource& resource, const Grant& grant);
  void add(Hold& hold, const Grant& grant);
  template <class Undo>
  void on_roll_back(Undo undo);
  void report(OrderViolation::Kind kind, const std::string& message, std::source_location where,
              std::source_location earlier);

  OrderState& order_;
  Validation validation_;
  Observer* observer_;
  std::string_view operation_;

  std::map<Resource, Held> held_;
  /// All held tables and counters, and the advisory locks since the last one that could wait.
  std::vector<const Entry*> predecessors_;
  std::vector<std::function<void()>> undo_;
  bool has_savepoints_ = false;
};

}  // namespace unknot::detail

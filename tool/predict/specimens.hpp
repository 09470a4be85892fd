// All that is known of the recorded transactions' locks.
#pragma once

#include <deque>

#include "predict/key_order.hpp"
#include "predict/rewind.hpp"
#include "predict/specimen.hpp"

namespace unknot::tool {

struct Specimens {
  explicit Specimens(const Recording& recording);
  /// Surveys each variant, as far as time allows. Returns a sentence on each kind of failure.
  std::vector<std::string> survey_all(Rewind& rewind, const std::set<std::size_t>& suspect_shapes,
                                      pg::Deadline deadline);

  [[nodiscard]] std::vector<const Specimen*> as_recorded() const;
  [[nodiscard]] std::vector<const Specimen*> as_surveyed() const;
  /// Each variant, as surveyed or else as recorded.
  [[nodiscard]] std::vector<const Specimen*> best() const;
  /// Those, and what else the surveyed ones could do.
  [[nodiscard]] std::vector<const Specimen*> with_variations() const;
  [[nodiscard]] const KeyOrders& key_orders() const { return key_orders_; }

 private:
  struct OfVariant {
    std::deque<Specimen> recorded;
    std::deque<Specimen> surveyed;
  };

  void rank_surveyed();
  static std::vector<std::string> gaps_from(
      const std::map<const OfVariant*, std::string>& obstacles);

  std::deque<OfVariant> variants_;
  KeyOrders key_orders_;
  std::deque<Specimen> variations_;
};

}  // namespace unknot::tool

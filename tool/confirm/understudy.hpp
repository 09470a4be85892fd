// A recorded request, made ready to be raced on the stage.
#pragma once

#include "confirm/stage.hpp"
#include "race/requests.hpp"

namespace unknot::tool {

class Understudy {
 public:
  /// The stage must stay where it is for as long as this lasts. `kin` are the runs of the same
  /// code.
  Understudy(Stage& stage, const Request& request, const std::vector<const Request*>& kin,
             const Workload& workload);
  Understudy(const Understudy&) = delete;
  Understudy& operator=(const Understudy&) = delete;
  ~Understudy() = default;

  /// At its own moment. Its plain reads of any table but those in play are left out.
  [[nodiscard]] Racer as_host(const std::set<std::string>& tables_in_play) const;
  [[nodiscard]] Racer as_guest(const Binding& binding) const;
  /// Gives it the first key that the host names in each domain, in place of its own first.
  [[nodiscard]] Binding binding_onto(const Understudy& host) const;

 private:
  [[nodiscard]] Racer racer_with(const Binding& binding, bool is_guest) const;
  /// Its steps are those from `first` on.
  void add_unit(const Unit& unit, std::size_t first, Racer& racer) const;
  [[nodiscard]] RaceStep step_at(std::size_t number) const;
  [[nodiscard]] std::map<std::string, std::string> first_keys() const;

  Stage& stage_;
  const Request& request_;
  const std::vector<const Request*>& kin_;
  const Workload& workload_;
  Unit whole_;
  Profile profile_;
  std::string settings_sql_;
};

}  // namespace unknot::tool

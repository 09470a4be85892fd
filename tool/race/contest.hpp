// Races two requests. A run is faithful if each step, up to its request's last write, answers as it
// did alone: the application would then have sent these same statements. A race is a faithful run
// that ends as no plausible serial run does, and a serial run is plausible unless there is a sign
// that its second request would have written something else.
#pragma once

#include "race/signs.hpp"

namespace unknot::tool {

enum class Thoroughness {
  likely_orders,  ///< and all, if the requests are short
  all_that_differ,
  every_order,
};

struct Upset {
  Lap lap{};
  /// With the lane of the request that each is about. The likeliest cause is first.
  std::vector<std::pair<std::size_t, Sign>> signs{};
  std::string assumption{};  ///< empty if it is confirmed
  /// How a serial run ends in which nothing is read differently, if there is one.
  std::optional<std::vector<RowChange>> in_turn{};
};

struct Rehearsal {
  Solo solo;
  Noise noise;
};

/// The signs point into it.
class Contest {
 public:
  /// The two may be one. They must outlive it. `first_alone` saves runs for the next contest that
  /// has the same first racer.
  Contest(Track& track, const Pairing& racers, Thoroughness thoroughness,
          std::optional<Rehearsal>* first_alone = nullptr);
  Contest(const Contest&) = delete;
  Contest& operator=(const Contest&) = delete;
  ~Contest() = default;

  /// Why a request does not do here, alone, what it should. Then nothing was searched.
  [[nodiscard]] const std::optional<std::string>& obstacle() const { return obstacle_; }
  [[nodiscard]] const std::optional<Upset>& upset() const { return upset_; }
  [[nodiscard]] const Pairing& racers() const { return racers_; }
  [[nodiscard]] const Solo& solo(std::size_t lane) const { return solos_.at(lane); }
  [[nodiscard]] const Noise& noise() const { return noise_; }
  [[nodiscard]] Thoroughness thoroughness() const { return thoroughness_; }
  [[nodiscard]] std::size_t orders_run() const { return orders_run_; }
  [[nodiscard]] bool has_deadlocked() const { return has_deadlocked_; }
  /// Whether either, run second, got another answer than alone.
  [[nodiscard]] bool do_they_meet() const {
    return !serials_[0].is_faithful || !serials_[1].is_faithful;
  }
  /// Where no answer gives the cause away, it is the write that made the row which ends otherwise.
  [[nodiscard]] Sign sign_in_ending(const Lap& lap, std::size_t lane) const;

 private:
  /// The run in which a lane goes second.
  struct Serial {
    std::vector<RowChange> changes{};
    Ending ending{};
    std::vector<Sign> signs{};
    bool is_faithful = true;
  };

  [[nodiscard]] bool is_hasty() const { return thoroughness_ == Thoroughness::likely_orders; }
  /// These return whether a search could find anything.
  bool prepare_twins();
  bool prepare_rivals(std::optional<Rehearsal>& first_alone);
  bool does_the_server_refuse();
  Solo run_alone(const Racer& racer, std::size_t lane, Track::Sequences sequences);
  bool learn_solo(std::size_t lane);
  void learn_noise(std::size_t lane);
  Serial run_second(std::size_t lane);
  void search();
  /// Returns whether the search is over.
  bool try_order(const Chooser& choose);
  [[nodiscard]] std::optional<Upset> judge(Lap lap) const;

  Track& track_;
  Pairing racers_;
  Thoroughness thoroughness_;
  std::array<Solo, 2> solos_;
  Noise noise_;
  std::array<Serial, 2> serials_;
  std::optional<std::string> obstacle_;
  std::optional<Upset> upset_;
  std::size_t orders_run_ = 0;
  bool has_deadlocked_ = false;
};

}  // namespace unknot::tool

// The recorded statements are what the application sent, given what it read. This stands in for the
// application during a replay: it passes on the keys that come back, and notices any answer on
// which the real code might have gone another way.
#pragma once

#include "analysis/states.hpp"
#include "recording/values.hpp"

namespace unknot::tool {

struct Difference {
  enum class Kind { error, row_count, value, order };

  Kind kind = Kind::value;
  std::size_t step = 0;
  std::string column{};
  Value recorded{};
  Value replayed{};
};

struct ReplayedAnswer {
  Answer answer{};
  std::string error{};                   ///< the server's words
  std::vector<const Column*> origins{};  ///< null for a column that is worked out
};

class Follower {
 public:
  Follower(const Profile& profile, Binding binding, const Workload& workload,
           const StateColumns& states);

  /// What to send for each literal of the step.
  std::vector<Value> values_for(std::size_t step);
  /// The first thing in the answer that could have steered the application elsewhere.
  std::optional<Difference> compare(std::size_t step, const ReplayedAnswer& replayed);

  [[nodiscard]] const Binding& binding() const { return binding_; }

 private:
  struct Pair {
    std::size_t step;
    const AnswerColumn& heading;
    const Column* origin;
    const Value& recorded;
    const Value& replayed;
  };

  /// The last steps that send a value.
  struct Uses {
    std::size_t last = 0;
    std::size_t last_to_lock = 0;
    std::vector<std::size_t> picks{};
  };

  void bind_drawn_keys(std::size_t step);
  [[nodiscard]] std::optional<Difference> compare_counts(std::size_t step,
                                                         const Answer& replayed) const;
  void align(std::size_t step, const std::vector<const Column*>& origins,
             const std::vector<AnswerRow>& recorded, std::vector<AnswerRow>& replayed) const;
  std::optional<Difference::Kind> judge(const Pair& pair);
  std::optional<Difference::Kind> follow(const Pair& pair);
  [[nodiscard]] bool steers(const Pair& pair) const;
  [[nodiscard]] bool is_sent_later(const Cell& cell, std::size_t step, bool only_to_lock) const;
  /// The answers to the same statement, at the same point, in other runs that went the same way.
  [[nodiscard]] std::vector<const Answer*> other_answers(std::size_t step) const;

  const Profile& profile_;
  Binding binding_;
  const Workload& workload_;
  const StateColumns& states_;
  std::map<Cell, Uses> uses_;
  std::map<std::string, std::size_t> last_ranges_;  // the last step that bounds a domain
};

}  // namespace unknot::tool

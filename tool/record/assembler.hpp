// Puts observations and the WAL together into whole transactions, with the locks of each statement.
#pragma once

#include <map>
#include <unordered_set>

#include "record/catalog.hpp"
#include "record/observation.hpp"
#include "record/row_log.hpp"
#include "record/sampler.hpp"

namespace unknot::tool {

class Assembler {
 public:
  Assembler(const Catalog& catalog, Recording& recording, SamplerOptions options)
      : catalog_(catalog), recording_(recording), sampler_(recording, std::move(options)) {}

  /// `changes` must reach as far as the observations do. `horizon` is where the earliest exchange
  /// that is not among them may have started.
  void add(const std::vector<HeapChange>& changes, std::vector<Observation> observations,
           std::int64_t horizon);

 private:
  struct ClientState {
    std::shared_ptr<const Statements> first_settings;
    std::shared_ptr<const Statements> settings;
    std::optional<WholeTransaction> open;
    bool is_in_block = false;
    std::vector<std::uint32_t> xids;
    std::set<std::pair<LockIdentity, int>> held;
    /// Relations that the catalog lacked when its transaction locked them, so it made them.
    std::set<std::uint32_t> made;
    /// The steps that took the session locks which it holds between transactions.
    std::vector<SeenStep> session_locks;
  };

  void add_observation(Observation& seen);
  ClientState& state_of(const Observation& seen);
  std::vector<SeenStep> steps_of(Exchange& exchange);
  std::vector<RowEvent> claim_rows(const Observation& seen, ClientState& client,
                                   std::vector<SeenStep>& steps);
  void place_rows(const std::vector<RowEvent>& events, const ClientState& client,
                  std::vector<SeenStep>& steps);
  void place_locks(const Observation& seen, ClientState& client, std::vector<SeenStep>& steps);
  void add_step(const Observation& seen, ClientState& client, SeenStep step, bool is_blurred);
  void end_transaction(ClientState& client, SeenStep end, bool commits);

  const Catalog& catalog_;
  Recording& recording_;
  Sampler sampler_;
  ShapeCache shapes_;
  RowLog rows_;
  std::map<std::shared_ptr<const RecordedClient>, ClientState> clients_;
  std::unordered_set<std::uint32_t> owned_xids_;
};

}  // namespace unknot::tool

// Puts observations and the WAL together into whole transactions, with the locks of each statement.
#pragma once

#include <map>
#include <unordered_set>

#include "capture/observation.hpp"
#include "capture/row_log.hpp"
#include "capture/table_numbers.hpp"

namespace unknot::tool {

class Assembler {
 public:
  Assembler(const TableNumbers& tables, Recording& recording)
      : tables_(tables), recording_(recording) {}

  /// `changes` must reach as far as the observations do. `horizon` is where the earliest exchange
  /// that is not among them may have started.
  void add(const std::vector<HeapChange>& changes, std::vector<Observation> observations,
           std::int64_t horizon);

 private:
  struct ClientState {
    RecordedTransaction open;
    std::vector<std::uint32_t> xids;
    std::shared_ptr<const HeldLocks> held = std::make_shared<HeldLocks>();
  };

  void add_observation(Observation& seen);
  std::vector<RowEvent> claim_rows(const Observation& seen, ClientState& client);
  void place_rows(const std::vector<RowEvent>& events, const ClientState& client,
                  std::vector<Statement>& statements);
  void place_locks(Observation& seen, ClientState& client);
  void end_transaction(ClientState& client, bool commits);

  const TableNumbers& tables_;
  Recording& recording_;
  RowLog rows_;
  std::map<std::size_t, ClientState> clients_;  // by session
  std::unordered_set<std::uint32_t> owned_xids_;
  std::size_t bytes_ = 0;
};

}  // namespace unknot::tool

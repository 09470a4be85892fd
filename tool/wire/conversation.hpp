// Follows both directions of one connection after its start-up packet. It does no I/O.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "wire/exchange.hpp"
#include "wire/frames.hpp"

namespace unknot::tool {

/// As text, if this field of a row looks like a UUID in either format.
std::optional<std::string> as_uuid(std::string_view field);

class Conversation {
 public:
  /// These throw ProtocolError.
  void from_client(std::string_view bytes);
  /// Returns the exchanges that these bytes complete.
  std::vector<Exchange> from_server(std::string_view bytes);

  [[nodiscard]] int backend_pid() const { return backend_pid_; }

 private:
  struct Prepared {
    std::string sql;
    std::vector<std::uint32_t> types;
  };
  struct Pending {
    Exchange exchange{};
    bool is_closed = false;
    std::deque<std::shared_ptr<Prepared>> described{};
  };

  void client_message(char type, Fields fields);
  void server_message(char type, Fields fields, std::vector<Exchange>& done);
  void bind(Fields fields);
  void add_copy_data(std::string_view data);
  void note_row(Fields fields);
  void end_statement(std::string_view tag, std::string_view sqlstate);
  Pending& open_exchange();

  FrameReader client_;
  FrameReader server_;
  std::deque<Pending> pending_{Pending{.is_closed = true}};  // logging in ends like a query
  std::map<std::string, std::shared_ptr<Prepared>, std::less<>> prepared_;
  std::map<std::string, Request, std::less<>> portals_;
  Outcome outcome_;
  std::string application_;
  int backend_pid_ = 0;
};

}  // namespace unknot::tool
